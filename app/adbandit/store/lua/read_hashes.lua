#!lua flags=no-writes
-- Reads the hashes in KEYS until it has passed ARGV[2] fields. For each one that it reached, the
-- JSON has its length, its expiry and, unless it is larger than that, the fields that match ARGV[1]
-- with their values.
local most = tonumber(ARGV[2])

local pages, work = {}, 0
for index, key in ipairs(KEYS) do
  local length, fields = redis.call('HLEN', key), false
  if length <= most then
    local cursor, found = '0', nil
    fields = {}
    repeat
      cursor, found = unpack(redis.call('HSCAN', key, cursor, 'MATCH', ARGV[1], 'COUNT', most))
      for at = 1, #found, 2 do
        fields[found[at]] = found[at + 1]
      end
    until cursor == '0'
  end
  pages[index] = {length, redis.call('PEXPIRETIME', key), fields}
  work = work + length
  if work >= most then
    break
  end
end
return cjson.encode(pages)
