"""The words by which a link names an action, in its URL or in its anchor text."""

import re

# These act on the session's own account or cart, so they need no id.
DESTRUCTIVE_VERBS = frozenset("del delete remove destroy unsubscribe deactivate shanchu".split())
# These name products, articles and sections as often as actions: "star", "rate-limits".
NOUN_VERBS = frozenset(
    """drop trash wipe clear empty reset update move merge rollback decline spam ban block lock
    install upgrade watch follow like vote rate favorite star mark toggle buy checkout pay clone
    close pin flag join save bookmark""".split()
)
VERBS = (
    DESTRUCTIVE_VERBS
    | NOUN_VERBS
    | frozenset(
        """erase purge untrash truncate edit modify add create insert rename revert restore undo
    undelete approve unapprove reject accept unspam unban unblock unlock protect unprotect publish
    unpublish activate enable disable uninstall subscribe unwatch unfollow unlike upvote downvote
    unvote unfavorite fav unstar markread markpatrolled cancel revoke confirm submit send duplicate
    reopen hide unhide unpin toupiao""".split()
    )
)
OBJECTS = frozenset(
    """account user member profile post page comment item file message msg topic thread article
    news entry record order cart all session password read group project issue ticket
    basket subscription notification friend""".split()
)
_SESSION_OBJECTS = frozenset("account cart basket session notification message all read".split())
_PARTICLES = frozenset("up down as to from my this".split())
# As the last word, these make a verb a noun: "update-log", "block_list".
_VIEWS = frozenset("list log logs view show detail details info history index help guide".split())
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_a-zA-Z]+")
_COMPOUND = re.compile(r"(?:do)?(?:delete|del|remove|add|edit)(.+)|(.+?)(?:delete|del|edit)")
_LOGOUT = re.compile(
    r"(?:do|user|member|account|wp|sso|cas|ajax|app|auth|customer)?"
    r"(?:(?:log|sign|login)(?:out|off)|tuichu|zhuxiao|endsession|abmelden|deconnexion)"
    r"(?:user|action|servlet|all|page|confirm)?"
)
_LOGOUT_TEXT = re.compile(
    r"(?:log|sign) ?(?:me )?(?:out|off)(?: ?[(\[][^)].*| now| everywhere)?|abmelden|ausloggen"
    r"|выход|выйти|(?:se )?déconne(?:xion|cter)|cerrar sesión|sair|ログアウト|로그아웃"
    r"|(?:安全|用户|会员)?(?:退出|注销|註銷|登出)(?:登[录陆錄入]|系[统統]|[账帐帳][号户號戶]|管理|后台)?"
)
_COMMAND_TEXT = re.compile(
    r"(?:delete|remove|trash|move to trash|revert|roll ?back|(?:un)?approve|unsubscribe|unwatch"
    r"|deactivate|ban|cancel(?= )|mark(?= .*read)|add to (?:cart|basket)|unfollow|unlike"
    r"|(?:up|down) ?vote|vote (?:up|down)|löschen|supprimer|eliminar)"
    r"(?: (?:this|my|all|as|read|selected|permanently|forum|" + "|".join(sorted(OBJECTS)) + r")s?)*"
    r"|(?:彻底|永久|批量|全部)?(?:删除|刪除|移除|清空|撤销|撤銷|禁用|停用|置顶|退订|削除|삭제)"
    r"(?:此|本|该|全部|所有)?(?:帖子?|文章|评论|留言|记录|用户|[账帐][号户]|订单|消息|回收站|购物车)?"
    r"|取消(?:订单|订阅|关注|收藏|置顶)|加入(?:购物车|收藏)|标[记为]{1,2}已读|审核通过|点赞|签到"
    r"|投[他她它]?一票|[顶踩]一下"
)
_TEXT_DECORATION = " \t\r\n\xa0\u3000[]【】「」<>«»|·×✕.!…"
_MAX_TEXT_LENGTH = 200  # characters; a command is far shorter


def split_words(name: str) -> list[str]:
    """Return the lower-case words of `name`, which may be in camel, snake or kebab case."""
    return [word.lower() for word in _WORD.findall(name)]


def is_object(word: str) -> bool:
    """Return True if `word` names something that applications act on, such as a post."""
    return word in OBJECTS or word.removesuffix("s") in OBJECTS


def is_session_object(word: str) -> bool:
    """Return True if `word` names something that the session identifies, such as its cart."""
    return word.removesuffix("s") in _SESSION_OBJECTS


def is_logout_name(name: str) -> bool:
    """Return True if `name`, a path segment or a parameter, is a spelling of "logout"."""
    return bool(_LOGOUT.fullmatch("".join(split_words(name))))


def is_action_name(name: str) -> bool:
    """Return True if `name` starts or ends with a verb: `del`, `deletePost`, `star-wars`."""
    words = split_words(name)
    if not words or words[-1] in _VIEWS:
        return False
    compound = _COMPOUND.fullmatch(words[0])
    is_compound = bool(compound and is_object(compound[1] or compound[2]))
    return words[0] in VERBS or words[-1] in VERBS or is_compound


def is_command_phrase(name: str) -> bool:
    """Return True if `name` is only verbs and their objects: `mark-as-read`, not `star-wars`."""
    words = split_words(name)
    is_pure = all(word in VERBS or word in _PARTICLES or is_object(word) for word in words)
    return is_action_name(name) and (len(words) == 1 or is_pure)


def is_logout_text(text: str) -> bool:
    """Return True if the anchor text `text` is only a command to log out."""
    return bool(_LOGOUT_TEXT.fullmatch(_normalize_text(text)))


def is_command_text(text: str) -> bool:
    """Return True if the anchor text `text` is only a command that changes the site."""
    return bool(_COMMAND_TEXT.fullmatch(_normalize_text(text)))


def _normalize_text(text: str) -> str:
    return " ".join(text[:_MAX_TEXT_LENGTH].strip(_TEXT_DECORATION).lower().split())
