"""A page's links to the files beside it. They are put in once those are saved, so that none leads nowhere."""

from riskreport.archive.folder import FILE_LINKS, Folder, write_whole
from riskreport.archive.index import files_in
from riskreport.config import Settings
from riskreport.render.outputs import FILE_NAMES
from riskreport.render.templating import fill


def link_files(folder: Folder, period: str, settings: Settings) -> None:
    page = folder.path / period / FILE_NAMES["html"]
    if not page.is_file():
        return
    t = settings.words
    links = {name: t(f"files.{kind}") for kind, name in files_in(page.parent).items() if kind != "html"}
    for before in [one for one in folder.periods() if one < period != "all"][-1:]:
        readable = next(iter(files_in(folder.path / before).values()))
        links[f"../{before}/{readable}"] = t("files.before", month=before)
    links["../index.html"] = t("files.index")
    marked = fill("files.html", settings, {"links": links}).strip().encode()
    content = page.read_bytes()
    if (linked := FILE_LINKS.sub(lambda _: marked, content, count=1)) != content:
        write_whole(page, linked)
