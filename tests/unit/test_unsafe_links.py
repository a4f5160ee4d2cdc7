"""Which links a logged-in crawl refuses. Each line of a table is a URL and its anchor text."""

from types import SimpleNamespace

import pytest
from scrapy.settings import Settings

from weightcrawl.core.auth import AuthConfig
from weightcrawl.login.link_guard import LinkGuard
from weightcrawl.login.unsafe_links import is_unsafe_link
from weightcrawl.urls.policy import Provenance

UNSAFE = """/logout
/accounts/logout/?next=/
/users/sign_out
/blog/logout
/api/auth/signout
/Account/LogOff
/index/user/logout.html
/wp-login.php?action=logout&_wpnonce=1
/wp-admin/post-new.php
/doku.php?id=start&do=logout&sectok=1
/doku.php?id=start&do=edit
/index.php?title=Special:UserLogout
/wiki/Special:UserLogout
/index.php?title=Tea&action=delete
/index.php?title=Tea&action=watch
/member.php?mod=logging&action=logout
/ucp.php?mode=logout
/index.php?r=site/logout
/index.php?route=account/logout
/index.php?option=com_users&task=user.logout
/?logout
/user/exit.asp
/news_del.asp?id=3
/deleteUser.do
/delnews.php?id=1
/list.php?del=4
/posts/5/delete
/docs/5/delete
/blog/delete/5
/news/del/id/5.html
/delete-account
/cart/empty
/t/12/close
/shop/?add-to-cart=7
/x.php?id=1&csrf_token=abc
/x.php?t=9 退出登录
/u/bye Log out (ada)
/x.asp?id=4 删除
/m/44 Delete this post
/o.php?n=1 取消订单
/wp-admin/post.php?post=1&action=trash&_wpnonce=9f Trash
/wp-admin/comment.php?c=4&action=approvecomment Approve
/cart/?remove_item=c4ca42 ×
/my-account/customer-logout/
/doku.php?id=start&do=subscribe Manage Subscriptions
/doku.php?id=start&rev=17&do=revert Restore this revision
/trac/logout Logout
/wiki/logout Logout
/wiki/WikiStart?action=delete&version=2
/attachment/ticket/4/a.txt?action=delete
/prefs?__FORM_TOKEN=4be1
/admin/auth/user/4/delete/
/polls/3/vote/
/comments/delete/17/
/member.php?mod=logging&action=logout&formhash=1a2b3c4d 退出
/forum.php?mod=misc&action=recommend&do=add&tid=9&hash=1a2b3c4d 顶
/forum.php?mod=misc&action=postreview&do=support&tid=9&pid=4&hash=1a2b3c4d 支持
/home.php?mod=spacecp&ac=favorite&type=thread&id=9 收藏
/home.php?mod=spacecp&ac=pm&op=delete&deletepm_deluid[]=2 删除
/ucp.php?mode=logout&sid=0c1d Logout [ ada ]
/ucp.php?mode=delete_cookies Delete cookies
/posting.php?mode=delete&f=2&p=31
/viewtopic.php?uid=2&f=2&t=7&unwatch=topic&start=0
/viewtopic.php?f=2&t=7&bookmark=1&hash=0a1b2c3d Bookmark topic
/index.php?hash=0a1b2c3d&mark=forums&mark_time=1 Mark forums read
/?q=user/logout
/index.php?page=logout Logout
/Logout
/user/tc.html 退出
/user/sc/id/5.html 删除
/vote?id=812&how=up
/vote?for=812
/vote.php?p=2
/toupiao.asp?id=3
/x.php?n=3 投一票
/x/812 Upvote
/poll.php?vote=2
/posts/2024/vote
/news/2024/delete
/news/17/like
/products/88/star
/products/star?id=88
/questions/5/vote-up
/notifications/7/mark-as-read
/notifications/mark-all-read
/unsubscribe
/unsubscribe?email=a@a.test
/newsletter/unsubscribe/0f8fad5b-d9cb-469f-a165-70867728950e
/list.php?unsubscribe=7
/m?u=9 退订
/follow?user_id=7
/block-user/5
/add_bookmark_tag?id=3
/api/account/delete
/api/cart/clear
/account/deactivate
/Account/Delete
/Delete/5
/Delete?id=5
/cancel-subscription
/clear-cart
/articles/green-tea/delete
/blog/2024/05/green-tea/delete/
/categories/tea/delete/
/tags/python/delete
/wiki/Main/delete
/posts/green-tea/unpublish
/api/users/ada/delete
/files/delete/report.pdf
/events/2024/5/remove?id=3
/help/logout
/docs/logout.php
/guides/logout"""
SAFE = """/docs/delete-statement Delete
/docs/16/sql-delete.html DELETE
/docs/commands/delete Delete
/docs/auth/logout.html Logout
/manual/en/function.unset.php
/manual/en/mysqli.close.php
/wiki/Delete Delete
/wiki/Logout Logout
/index.php?title=Delete Delete
/doku.php?id=sql:delete delete
/doku.php?id=start&do=revisions
/index.php?title=Tea&action=history
/2023/01/del/ Del
/blog/how-to-delete-your-account How to delete your account
/how-to-log-out-of-everything
/install
/en/upgrade.html
/model.php?id=3
/delivery.asp?id=3
/address.php
/news.php?action=view&id=3
/update-log.php
/author/admin/ admin
/index.php/Special:Contributions/Admin
/docs/admin/backup
/news/2020.html 英国退出欧盟
/show.asp?id=5 如何删除文件
/?s=delete
/tag/remove/
/js/delete.js
/files/a.pdf?token=abc
/wp-login.php Log in
/how-to/reset-password Reset your password
/how-to/delete-account Delete account
/how-to/log-out Log out
/reset-password
/follow-up
/posts/project-update
/pages/join
/buy-tickets
/support/cancel-order Cancel order
/faq/unsubscribe Unsubscribe
/news/2024/update Update
/news/2024/vote
/news/update
/2024/upgrade
/archive/2019/ban
/products/star?page=2 Star
/products/star?color=red
/products/watch?sort=price&utm_source=mail
/products/lock-washer?id=3 Lock washer
/products/88/lock-washer
/movies/star-wars/11
/stores/best-buy/281
/software-update/5
/rate-card.php
/rate-limits?version=2
/watch?v=dQw4w9WgXcQ
/flag?lang=en
/join
/subscribe?utm_campaign=spring
/api/remove?lang=en remove
/docs/delete?version=2 Delete
/docs/api/account/delete Delete
/blog/delete-account
/blog/merge?page=3
/questions/2003505/delete-a-git-branch Delete a Git branch
/wiki/Delete?action=history
/wiki/Delete?version=3 Delete
/wiki/Help:Delete Delete
/Delete Delete
/w/Delete Delete
/index.php/Remove Remove
/display/OPS/Delete Delete
/index.php?title=Logout Logout
/doku.php?id=logout logout
/doku.php?id=start&do=backlink Backlinks
/java/util/List.html remove
/auth/LoginContext.html logout()
/text/shared/01/02150000.html?DbPAR=WRITER 删除
/text/sdraw/01/delete_page.html 删除页面
/homes?transaction=buy
/voir.php?annonce=12
/list?page_token=abc
/?p=12
/category/updates/page/2/
/ticket/12 Cannot delete a milestone
/timeline?from=2024-01-01&daysback=30
/changeset/4?format=diff
/viewtopic.php?f=2&t=7&start=15 How do I log out?
/memberlist.php?mode=viewprofile&u=2 ada
/search.php?search_id=unanswered
/forum.php?mod=viewthread&tid=9 怎么删除帖子
/forum.php?mod=forumdisplay&fid=2&filter=specialtype 投票
/thread-9-1-1.html 退出登录后无法访问
/home.php?mod=space&uid=2&do=profile
/polls/3/results/
/blog/tag/delete
/blog/products/update
/docs/users/methods/delete
/docs/delete/diagram.png
/img/delete.png
/docs/logout.html"""


@pytest.mark.parametrize("line", UNSAFE.splitlines())
def test_action_link_is_refused(line):
    path, _, text = line.partition(" ")
    assert is_unsafe_link(f"http://a.test{path}", text)


@pytest.mark.parametrize("line", SAFE.splitlines())
def test_content_link_is_followed_with_and_without_its_text(line):
    path, _, text = line.partition(" ")
    assert not is_unsafe_link(f"http://a.test{path}", text)
    assert not is_unsafe_link(f"http://a.test{path}")


@pytest.mark.parametrize(
    ("headers", "logins", "expected"),
    [
        ({"Cookie": "cookie_consent=yes; lang=en;"}, {}, False),
        ({"cookie": ["OptanonConsent=a=1", b"django_language=zh; _ga=GA1.2"]}, {}, False),
        ({"Cookie": "lang=en; PHPSESSID=1"}, {}, True),
        ({"Cookie": "x=1"}, {}, True),
        ({"Cookie": "consent_session=1"}, {}, True),
        ({"Cookie": "golang_user=ada"}, {}, True),
        ({"Cookie": "lang=en", "Authorization": "Bearer 1"}, {}, True),
        ({"Cookie": "lang=en"}, {"http://a.test": "me:pw"}, True),
        ({"X-Api-Key": "1"}, {}, True),
        ({"Referer": "http://a.test/", "Accept": "*/*"}, {}, False),
    ],
)
def test_links_are_guarded_only_if_a_header_may_be_a_login(headers, logins, expected):
    arguments = SimpleNamespace(login=None, cookies=None, replay=None, seeds=None)
    settings = Settings({"DEFAULT_REQUEST_HEADERS": headers})
    guard = LinkGuard(
        arguments, AuthConfig.from_settings(arguments, settings, has_seed_login=False), logins
    )
    provenance = Provenance(1, None, "http://a.test/", "http://a.test")
    assert guard.is_forbidden("http://a.test/logout", provenance) == expected


def test_a_seed_in_an_administration_area_opens_it_for_reading():
    seed = "http://a.test/admin/"
    assert not is_unsafe_link(f"{seed}orders/", seed=seed)
    assert is_unsafe_link(f"{seed}orders/4/delete/", seed=seed)
