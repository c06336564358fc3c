#!lua flags=no-writes
-- Returns what must not change during a backup: the site's settings, its epoch, and the
-- Redis process, as a cursor means nothing to another. Returns nothing during a restore.
local site = KEYS[1]
if redis.call('TYPE', site).ok == 'string' then
  return {}
end
local source = redis.call('HMGET', site, 'format', 'timezone', 'click_window', 'migrating', 'epoch')
-- An access list may ban INFO.
local server = redis.pcall('INFO', 'server')
source[6] = type(server) == 'string' and string.match(server, 'run_id:(%x+)') or ''
return source
