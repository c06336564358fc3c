#!lua flags=no-writes
-- Reads a millisecond's worth of the hashes in KEYS. For each one that it reached, the JSON has its
-- length, its expiry and, if it is small, the fields that match ARGV[1] with their values.
local SMALL = 500

local pages, work = {}, 0
for index, key in ipairs(KEYS) do
  local length, fields = redis.call('HLEN', key), false
  if length <= SMALL then
    local cursor, found = '0', nil
    fields = {}
    repeat
      cursor, found = unpack(redis.call('HSCAN', key, cursor, 'MATCH', ARGV[1], 'COUNT', SMALL))
      for at = 1, #found, 2 do
        fields[found[at]] = found[at + 1]
      end
    until cursor == '0'
  end
  pages[index] = {length, redis.call('PEXPIRETIME', key), fields}
  work = work + length
  if work >= SMALL then
    break
  end
end
return cjson.encode(pages)
