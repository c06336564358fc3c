#!lua
-- Gives the lease KEYS[1] to ARGV[1] for ARGV[2] milliseconds, unless another holds it. 0 ends it.
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then
  return 0
elseif ARGV[2] == '0' then
  redis.call('DEL', KEYS[1])
  return 0
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
