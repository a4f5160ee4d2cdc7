"""Django's administration site, a real application with a login, in a process of its own."""

import itertools
import subprocess
import sys
from wsgiref.simple_server import WSGIRequestHandler, make_server

urlpatterns = []


class DjangoAdmin:
    """All sessions end once, after `sessions_end_after` requests. Close it to get `requests`."""

    def __init__(self, user, password, sessions_end_after):
        command = [sys.executable, "-P", __file__, user, password, str(sessions_end_after)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = f"http://127.0.0.1:{int(self._process.stdout.readline())}/admin/"

    def close(self):
        self._process.kill()
        self.requests = self._process.communicate()[0].splitlines()


class _LoggingHandler(WSGIRequestHandler):
    def log_request(self, *arguments):
        print(self.command, self.path.partition("?")[0], flush=True)


def _configure_django():
    from django.conf import settings

    contrib = "django.contrib"
    processors = [
        "django.template.context_processors.request",
        f"{contrib}.auth.context_processors.auth",
    ]
    settings.configure(
        SECRET_KEY="for tests",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        PASSWORD_HASHERS=[f"{contrib}.auth.hashers.MD5PasswordHasher"],  # the quickest
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        INSTALLED_APPS=[
            f"{contrib}.{app}" for app in ("admin", "auth", "contenttypes", "sessions")
        ],
        MIDDLEWARE=[
            f"{contrib}.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            f"{contrib}.auth.middleware.AuthenticationMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )


def _serve_admin(user, password, sessions_end_after):
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application

    _configure_django()
    application = get_wsgi_application()
    from django.contrib import admin
    from django.contrib.auth.models import Group, User
    from django.contrib.sessions.models import Session
    from django.urls import path

    call_command("migrate", verbosity=0, skip_checks=True)
    User.objects.create_superuser(user, password=password)
    Group.objects.create(name="Tea tasters")
    urlpatterns.append(path("admin/", admin.site.urls))
    with make_server("127.0.0.1", 0, application, handler_class=_LoggingHandler) as server:
        server.socket.listen(64)
        print(server.server_port, flush=True)
        for count in itertools.count(1):
            server.handle_request()
            if count == int(sessions_end_after):
                Session.objects.all().delete()


if __name__ == "__main__":
    _serve_admin(*sys.argv[1:])
