"""A page's links to the files beside it. They are put in once those are saved, so that none leads nowhere."""

from riskreport.archive.folder import FILE_LINKS, Folder, write_whole
from riskreport.config import Settings
from riskreport.render.outputs import FILE_NAMES
from riskreport.render.templating import fill


def link_files(folder: Folder, period: str, settings: Settings) -> None:
    page = folder.path / period / FILE_NAMES["html"]
    if not page.is_file():
        return
    t = settings.words
    links = {FILE_NAMES[kind]: t(f"files.{kind}") for kind in ("pdf", "xlsx", "json")}
    earlier = [one for one in folder.periods() if one < period != "all"][-1:]
    for before in earlier:
        readable = [name for name in FILE_NAMES.values() if (folder.path / before / name).is_file()]
        links[f"../{before}/{readable[0]}"] = t("files.before", month=before)
    links["../index.html"] = t("files.index")
    present = {href: text for href, text in links.items() if (page.parent / href).is_file()}
    marked = fill("files.html", settings, {"links": present}).strip().encode()
    content = page.read_bytes()
    if (linked := FILE_LINKS.sub(lambda _: marked, content, count=1)) != content:
        write_whole(page, linked)
