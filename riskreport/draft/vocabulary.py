"""What columns and labels are usually called. Names are matched in lower case, with a space between their words."""

import re
from dataclasses import dataclass

from riskreport.names import label_key, words_of


@dataclass(frozen=True)
class Names:
    """Only a name with no word beyond a `sure` pattern is trusted: default_on_file is a bureau's field."""

    sure: tuple[str, ...]  # an earlier one beats a later one
    hint: str  # anywhere in a name, it makes the column a candidate

    def rank(self, name: str) -> int | None:
        return next((at for at, pattern in enumerate(self.sure) if re.fullmatch(pattern, words_of(name))), None)

    def hints(self, name: str) -> bool:
        return self.rank(name) is not None or bool(re.search(self.hint, words_of(name)))


_NUMBER = r" ?(id|identifier|no|nr|num|number|key|ref|reference)"
_WHEN = r" ?(on ?)?(on|at|d|dt|date|day|month|time|timestamp)"
_LATE = r"dpd|days? (past due|late|overdue|in arrears|delinquent)|(past due|overdue|arrears) days|연체 ?일수?"
_MONTHS_LATE = r"months? (past due|late|overdue|in arrears|delinquent)|연체 ?개월수?"

ID = Names(
    (
        rf"(application|appl|app){_NUMBER}|신청 ?번호",
        rf"(loan|account|acct|contract|facility)( sequence)?{_NUMBER}( chk dgt)?|(대출|계좌|계약) ?번호",
        r"id",
    ),
    r"\b(id|no|nr|number|key|ref|loan|account)$|번호",
)
DATE = Names(
    (
        rf"(application|applied|appl|app|submitted|received){_WHEN}"
        r"|applied|date (applied|of application)|신청 ?일[자시]?",
        rf"(decision|decided|approval){_WHEN}|(심사|승인) ?일[자시]?",
        rf"(loan )?(issued?|orig|origination|originated|open|opened|booked|booking|funded|funding"
        rf"|disburs\w+|start){_WHEN}"
        r"|opened|originated|issued|vintage|cohort|(실행|대출|취급) ?일[자시]?",
        r"date|month|일자",
    ),
    r"\b(date|dt|d|on|at|month|period|day|time|ym|yyyymm)$|^date|일자?$|년월",
)
LATER_DATE = r"birth|dob|chg|charge|clos|default|last|next|earliest|matur|expir|due|pymnt|payment|settle|생년"
DECISION = Names(
    (
        r"((application|app|credit|loan|final) )?decision( status| code)?"
        r"|(is )?(approved|accepted)( flag)?|심사 ?결과|승인 ?여부",
    ),
    r"decision|approv|accept|declin|reject|action taken|^app\w* status|심사|승인",
)
OUTCOME = Names(
    (
        r"(is |loan |ever )?(bad|default(ed)?|charged? off)( flag| ind| loan| \d+ ?m?)*"
        r"|good bad|loan status|outcome|target"
        rf"|(max |worst |current )?({_LATE}|{_MONTHS_LATE})( \d+ ?m)?|(부실|불량|연체) ?여부",
    ),
    r"dpd|past due|late\b|overdue|arrears|bad|default|outcome|status|dlq|delinq|target|charge ?off|repaid"
    r"|^(y|class|label)$|부실|불량|연체|상태",
)
ARREARS = Names((rf"(current )?({_LATE}|{_MONTHS_LATE})",), OUTCOME.hint + r"|bucket|^pay\b|stat")
BALANCE = Names(
    (r"((current|outstanding|principal|closing|loan) )*(balance|bal|upb)|outstanding|(대출 ?)?잔액",),
    r"bal|upb|outstanding|bill|잔액",
)
STATE = Names((), r"status|state|stage|reason|zero bal|closed|written|상태")
AMOUNT = Names(
    (
        r"((loan|requested|applied|credit) )*(amount|amnt|amt)( requested| applied)?|(신청|대출)? ?금액",
        r"(orig(inal)?|funded|financed|approved|disbursed) (loan )?(amount|amnt|amt|principal|upb)"
        r"|principal|실행 ?금액",
    ),
    r"amount|amnt|amt|principal|gross|limit|금액",
)
SCORE = Names(
    (
        r"((app|application|credit|risk|model|custom|bureau|fico) )*(score|points)|fico|(신용|신청)? ?(점수|평점)",
        r"sub ?grade",
        r"((credit|risk) )?(grade|ratings?)|(신용)? ?등급",
    ),
    r"score|points|fico|grade|rating|점수|평점|등급",
)
PD = Names(
    (r"(predicted |model )?(pd|prob(ability)?( of)? default|default prob(ability)?)( 12 ?m)?|부도 ?확률",),
    r"\bpd\b|prob",
)
WEIGHT = Names((r"(sample|sampling|samp|case|survey) ?(weight|wt|wgt)|(표본 ?)?가중치",), r"\b(weights?|wt|wgt|w)\b")
COUNT = Names((), r"^(n|count|cnt|freq|frequency|cases|(n |num |number of )?(applications|loans|accounts)|건수)$")
REASON = Names((r"(decline|declined|reject|rejection|denial) reason( code)?|거절 ?사유",), r"reason|사유")
PROTECTED = Names((), r"\b(sex|gender|race|ethnicity|age|marriage|marital|religion|nationality)\b|성별|연령|나이")
AFTER_THE_FACT = r"recover|charge|chg|paid|pymnt|payment|collect|loss|out prncp|total rec|last|chance"

DECISIONS = {
    "approved": r"approved?|accept(ed)?|funded|booked|disbursed|originated|승인|실행",
    "not_taken_up": r"expired|not.taken.up|ntu|미실행",
    "declined": r"declined?|reject(ed)?|denied|refused|거절|부결",
    "exclude": r"withdrawn|cancell?ed|pending|incomplete|철회|취소",
}
ENDINGS = {
    "also_bad": r"writ(ten|e).?off|charged?.?off|chgoff|default(ed)?|bad|상각|대손|부실",
    "closed": r"repaid|(fully.)?paid(.off|.in.full)?|p ?i ?f|closed|settled|good|완제|상환",
}


def labelled(pattern: str, labels: list[str]) -> list[str]:
    return [label for label in labels if re.fullmatch(pattern, label_key(label))]


def is_harmless(label: str) -> bool:
    """It cannot be a person's, however rare it is."""
    known = [
        *DECISIONS.values(),
        *ENDINGS.values(),
        r"([\d\W]|late|days?|current|issued|in|grace|period|open|past|due)+",
    ]
    return len(label) <= 3 or (len(re.findall(r"\d", label)) < 7 and bool(labelled("|".join(known), [label])))
