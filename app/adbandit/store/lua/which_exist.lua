#!lua flags=no-writes
-- Returns 1 or 0 for each key. EXISTS itself would give only their sum.
local found = {}
for index, key in ipairs(KEYS) do
  found[index] = redis.call('EXISTS', key)
end
return found
