"""The weighted spider's settings, in any project. A project's own settings win over these.

Each override of Scrapy's says what Scrapy's default is, and why it does not fit.
"""

from weightcrawl.version import __version__

# Politeness

USER_AGENT = f"weightcrawl/{__version__}"  # Scrapy names itself
ROBOTSTXT_OBEY = True  # off in Scrapy; here it covers robots meta tags and headers too
CONCURRENT_REQUESTS = 256  # 16; lists of many hosts spend their time waiting
CONCURRENT_REQUESTS_PER_DOMAIN = 16  # 8; a maximum, reached only while the host responds quickly
# Scrapy adds Accept-Language: en, which makes many Chinese sites respond in English.
DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}

# Limits and safety

DOWNLOAD_VERIFY_CERTIFICATES = True  # off in Scrapy
DOWNLOAD_MAXSIZE = 32 * 1024 * 1024  # 1 GiB
DOWNLOAD_TIMEOUT = 60  # 180; seconds for a complete body that keeps arriving
CONNECTION_KEEPALIVE_TIMEOUT = 5  # 240; a list of many hosts would run out of sockets
RESPONSE_MAX_ACTIVE_SIZE = 64 * 1024 * 1024  # 5 MB, which a few large pages fill
HTTPCACHE_IGNORE_HTTP_CODES = [
    304,
    408,
    429,
    500,
    502,
    503,
    504,
]  # none; these statuses are temporary
TELNETCONSOLE_ENABLED = False  # on in Scrapy, as is the next; each is a listener that runs Python
REMOTE_CONTROL_ENABLED = False
FEED_MODE = "append"  # what -o means; Scrapy is changing its default to one that discards items

# docs/reference.md describes each of these.
WEIGHTCRAWL_DIR = "crawls"
WEIGHTCRAWL_STALL_TIMEOUT = 15  # seconds without data; frees the slots of a host that hangs
WEIGHTCRAWL_MAX_WAIT = 300  # seconds; a longer Crawl-delay or Retry-After would stall the run
WEIGHTCRAWL_PATIENCE = 120  # seconds of outage to wait, which outlasts a per-minute quota
WEIGHTCRAWL_TRAP_PAGES = 500  # consecutive low-novelty pages; the other trap limits scale with it
WEIGHTCRAWL_WHOLE_FAMILIES: list[str] = []
WEIGHTCRAWL_LEASE_SECONDS = 30  # without a heartbeat, after which a worker loses its leases
WEIGHTCRAWL_ALLOWED_NETWORKS: list[str] = []
WEIGHTCRAWL_LINK_FILTERS: list[str] = []
WEIGHTCRAWL_SAFE_LINKS = None
WEIGHTCRAWL_PARSERS: list[str] = []
WEIGHTCRAWL_READ_TIMEOUT = 30  # CPU seconds to parse one page, so that it cannot stall the run
WEIGHTCRAWL_READ_MEMORY_MB = 1024  # to parse one page, so that it cannot exhaust the machine
WEIGHTCRAWL_BROWSER = None
WEIGHTCRAWL_RENDER_TABS = 4  # concurrent browser tabs, which bounds memory
WEIGHTCRAWL_RENDER_TIMEOUT = 15  # seconds to render one page

# Speed

WEIGHTCRAWL_SECOND_CORE = True
WEIGHTCRAWL_READ_PROCESSES = 0  # parser processes; 0 derives the count from the cores
DOWNLOADER_STATS = False  # on in Scrapy; `scrapy report` has these counts
WARN_ON_GENERATOR_RETURN_VALUE = False  # on in Scrapy; it parses the spider's source

# The log

LOGSTATS_INTERVAL = 0  # 60; the progress line has these counts
LOG_FORMATTER = "weightcrawl.scrapy_utils.logformatter.BriefLogFormatter"
LOG_ROOT_FORMATTER = "weightcrawl.scrapy_utils.logformatter.RedactingFormatter"
