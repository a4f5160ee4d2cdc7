"""Phrases of maintenance, error, login, rate-limit and parked-domain pages.

They are evidence for a page that cannot be compared with another one. A match alone decides
nothing: the page must also have lost its content.
"""

import re
from functools import cache

# Regular expressions by topic and language. `.{0,N}` stays within a line.
_PATTERNS = (
    r"(?:for|under|undergoing|scheduled|planned|performing|site|system|some) maintenance",
    r"^\W*maintenance\W*$|maintenance (?:mode|in progress|window)|under construction",
    r"\bback (?:soon|shortly|online|in a)|right back|(?:try|check back) (?:again )?(?:later|soon)",
    r"try again in|(?:temporarily|service|site|is) (?:unavailable|offline)",
    r"(?:site|temporarily) down",
    r"technical (?:difficulties|problems)|something went wrong|for (?:the|any) inconvenience",
    r"error (?:has )?occurred|(?:server|database|fatal|application|critical) error|bad gateway",
    r"database connection|(?:not|unable to|failed to) connect to|sqlstate|too many connections",
    r"too many requests|rate limit(?:ed| exceeded)|limit exceeded|access denied|been blocked",
    r"checking your browser|just a moment|you are (?:a )?human|not a (?:ro)?bot",
    r"(?:enable|requires) javascript|^\W*loading\W*$|session (?:has )?expired",
    r"(?:log|sign) ?in (?:to|required)|please (?:log|sign) ?in|^\W*password\W*$",
    r"forgot.{0,6}password",
    r"domain.{0,40}(?:for sale|expired|parked)|buy this domain|account.{0,12}suspended",
    r"welcome to nginx|default (?:web ?(?:site )?)?page|^it works!$",
    r"[维維][护護](?:中|升[级級]|公告|通知|期[间間])|(?:[系网網][统統站]|正在|停[机機]|[临臨][时時]).{0,4}(?:[维維][护護]|升[级級])",
    r"稍[后後候]再|[暂暫](?:[时時])?(?:[无無]法|不可用|[关關][闭閉]|停服[务務])|敬[请請][谅諒]解|建[设設]中",
    r"(?:[数數][据據][库庫]|服[务務]器|系[统統]).{0,4}(?:[错錯][误誤]|失[败敗]|繁忙|[异異]常)|[过過][于於][频頻]繁",
    r"[请請]先?登[录錄入]|忘[记記]密[码碼]|域名.{0,8}(?:出售|[过過到]期)",
    r"メンテナンス(?:中|のため|を)|しばらく.{0,12}(?:お待ち|お試し|アクセス)",
    r"점검 ?중|(?:시스템|서버|서비스) 점검|잠시 후",
    r"wartungs(?:arbeiten|modus)|vorübergehend nicht|später (?:erneut|noch|wieder)",
    r"(?:en|de|pour) maintenance|(?:temporairement|momentanément) indisponible|réessayer plus tard",
    r"(?:en|por|de) mantenimiento|(?:em|para) manutenção|in manutenzione|volvemos pronto",
    r"(?:in|wegens|gepland) onderhoud|przerwa techniczna|prace (?:techniczne|konserwacyjne)",
    r"техническ\w+ (?:работ|обслуживан)|временно недоступ|технічн\w+ (?:робот|обслуговуван)",
    r"bakım(?:da| çalışma)|đang bảo trì|(?:dalam|sedang) (?:pemeliharaan|perbaikan)|ปิดปรับปรุง",
    r"(?:تحت|قيد) الصيانة|للصيانة|בתחזוקה|עבודות תחזוקה|रखरखाव के",
)


def count_notice_phrases(text: str) -> int:
    """Return the number of distinct notice phrases in `text`."""
    return len(set(_compile_patterns().findall(text.lower())))


@cache
def _compile_patterns() -> re.Pattern[str]:
    return re.compile("|".join(_PATTERNS), re.MULTILINE)
