#!lua
-- Stores an image and lists it in the index, unless that would pass a bound. Returns 1 if it is held.
local index, image = KEYS[1], KEYS[2]
local name, entry, content = ARGV[1], ARGV[2], ARGV[3]
local max_bytes, max_images = tonumber(ARGV[4]), tonumber(ARGV[5])

if redis.call('HEXISTS', index, name) == 0 then
  local entries = redis.call('HVALS', index)
  entries[#entries + 1] = entry
  local bytes = 0
  for _, each in ipairs(entries) do
    bytes = bytes + tonumber(string.match(each, '%d+'))
  end
  if bytes > max_bytes or #entries > max_images then
    return 0
  end
end
redis.call('SET', image, content)
redis.call('HSET', index, name, entry)
return 1
