#!lua
-- Saves catalog documents, all or none, unless someone else has saved since the caller read.
-- KEYS[4] onwards are the delivery hashes of the campaigns whose limits are listed.
local site, catalog, changes = KEYS[1], KEYS[2], KEYS[3]
local expected, version = ARGV[1], ARGV[2]
local documents, limits = cjson.decode(ARGV[3]), cjson.decode(ARGV[4])
local CHANGES_KEPT = 200

local current = redis.call('HGET', site, 'version') or ''
if current ~= expected then
  -- The save is sent again when its reply is lost.
  return current == version and 1 or 0
end

local names = {}
for name, document in pairs(documents) do
  redis.call('HSET', catalog, name, document)
  names[#names + 1] = name
end
for index, fields in ipairs(limits) do
  redis.call('HSET', KEYS[3 + index], unpack(fields))
end
redis.call('HSET', site, 'version', version)
redis.call('LPUSH', changes, cjson.encode({after = expected, documents = names}))
redis.call('LTRIM', changes, 0, CHANGES_KEPT - 1)
return 1
