#!lua flags=no-writes
-- Reads whole hashes from KEYS for about two milliseconds, which is as long as a read may hold up
-- the commits. Returns a JSON list with the fields and values of each hash that it got to.
local MOST_ENTRIES = 4000 -- As `VALUES_PER_CALL` in database.py.
local hashes, entries = {}, 0
for index, key in ipairs(KEYS) do
  hashes[index] = redis.call('HGETALL', key)
  entries = entries + #hashes[index] + 4
  if entries > MOST_ENTRIES then
    break
  end
end
return cjson.encode(hashes)
