"""Every key that weightcrawl sets in `Request.meta`. Each comment describes the key's value."""

# A key with this prefix is never serialized into the frontier.
KEY_PREFIX = "weightcrawl_"

# Scheduling
VISIT = "weightcrawl_visit"  # the Visit whose URL this request fetches
SOURCE_VISIT = "weightcrawl_source"  # the Visit whose callback returned this request
RETRY = "weightcrawl_retry"  # True if this request repeats the request of SOURCE_VISIT
SEED = "weightcrawl_seed"  # present on the requests of start(): the Seed, or None
PROVENANCE = "weightcrawl_provenance"  # the Provenance, which names the seed of the request
ROUTE = "weightcrawl_route"  # the Route to the spider's callback and errback
# True if weightcrawl, not the user, set `handle_httpstatus_all` to bypass RedirectMiddleware.
PASSES_REDIRECTS = "weightcrawl_passes_redirects"

# Downloading
MAX_BODY_BYTES = "weightcrawl_first_bytes"  # the size at which the body is truncated
STALL_TIMEOUT = "weightcrawl_stall_timeout"  # seconds; overrides WEIGHTCRAWL_STALL_TIMEOUT
ANY_TYPE = "weightcrawl_any_type"  # True if the body is needed whatever its media type
UNUSED_TYPE = "weightcrawl_unused_type"  # the media type for which the download was stopped
# The first bytes of a body whose headers declare no media type, and its Content-Type header.
SNIFF_BUFFER = "weightcrawl_sniffed"
COOKIE_HEADERS = "weightcrawl_cookie_headers"  # the request's own Cookie header, and the one sent
# The URL before a user's middleware changed it, and the number of redirects that led to it.
ORIGINAL_URL = "weightcrawl_address"

# Decoding
CHARSET = "weightcrawl_charset"  # the Charset that CharsetMiddleware chose
CHARSET_BODY_SIZE = "weightcrawl_charset_body_size"  # bytes of the body that CHARSET applies to

# Archives
RAW_HEAD = "weightcrawl_raw_head"  # if present, the download handler sets it to a RawHead
MIRROR_FILE = "weightcrawl_file"  # the path of the body in the mirror directory
CAPTURED_AT = "weightcrawl_captured_at"  # the timestamp of the archived response

# Logins
LOGIN_GENERATION = "weightcrawl_logged_in"  # the number of the login that the request is sent under
LOGIN_REQUEST = "weightcrawl_login_request"  # True for a login or session check; never archived
LOGIN_RETRY_COUNT = "weightcrawl_login_retries"  # repeats of the request after its session expired
WAS_LOGIN_WALL = "weightcrawl_login_was_wall"  # True if the previous response demanded a login
