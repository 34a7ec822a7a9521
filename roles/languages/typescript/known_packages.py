"""The npm packages that a model may name without the user's leave.

Models invent names, and squatters register them. So the list holds only long-established ones.
"""

_TYPED = """
@fastify/cookie @fastify/cors @fastify/static @hono/node-server @playwright/test @preact/preset-vite
@preact/signals @sinclair/typebox @testing-library/dom @testing-library/jest-dom
@testing-library/react @testing-library/user-event @vitejs/plugin-react @vitejs/plugin-vue acorn ajv
ajv-formats autoprefixer axios bcryptjs bignumber.js cac chalk chart.js cheerio chokidar clsx
commander cookie cron-parser csv-parse csv-stringify date-fns dayjs decimal.js diff dompurify dotenv
drizzle-orm esbuild eta eventemitter3 execa express-rate-limit fast-check fast-deep-equal fast-glob
fast-xml-parser fastify fflate glob graphql handlebars happy-dom helmet highlight.js hono
htmlparser2 iconv-lite ignore immer ioredis jose json5 jszip knex kysely lit lru-cache marked mime
minimatch msw nanoid nock ora p-limit p-queue parse5 picocolors pino playwright playwright-core
postcss postgres preact react-router react-router-dom redis rxjs smol-toml socket.io
socket.io-client solid-js string-width strip-ansi svelte tailwindcss tar tslib tsx undici uuid
valibot vue winston yaml yup zod zustand
"""
_UNTYPED = """
better-sqlite3 cookie-parser cors d3 debug ejs express express-session js-yaml jsdom jsonwebtoken
lodash lodash-es luxon markdown-it mime-types minimist morgan multer mustache nunjucks papaparse pg
koa picomatch qs react react-dom sanitize-html semver supertest validator ws yargs
"""

UNTYPED = frozenset(_UNTYPED.split())
"""Those whose types are a package of their own, under `@types/`."""
WELL_KNOWN = UNTYPED.union(_TYPED.split())

BUILT_IN = frozenset(
    """
    assert async_hooks buffer child_process cluster console crypto dgram diagnostics_channel dns
    events fs http http2 https inspector module net os path perf_hooks process querystring readline
    repl stream string_decoder timers tls tty url util v8 vm worker_threads zlib
    """.split()  # noqa: SIM905
)
"""Node's modules that need no `node:` before their names."""
