#!lua flags=no-writes
-- Reads the fields in the JSON list ARGV[i] from the hash KEYS[i]; the last list also serves any
-- further keys. Returns a JSON list of numbers for each, with 0 for a missing field, and an empty
-- list for a missing hash. The digits are copied, as Lua would round a long integer.
local lists, fields = {}, nil
for index, key in ipairs(KEYS) do
  fields = ARGV[index] and cjson.decode(ARGV[index]) or fields
  local numbers = {}
  if #fields > 0 and redis.call('EXISTS', key) == 1 then
    numbers = redis.call('HMGET', key, unpack(fields))
    for at = 1, #fields do
      numbers[at] = numbers[at] or '0'
    end
  end
  lists[index] = '[' .. table.concat(numbers, ',') .. ']'
end
return '[' .. table.concat(lists, ',') .. ']'
