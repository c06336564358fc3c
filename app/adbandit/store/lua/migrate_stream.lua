#!lua
-- Moves a stream of format 1, which has a header of 264 bytes and two marks for each impression.
local old, new = KEYS[1], KEYS[2]
local stream, expires = redis.call('GET', old), redis.call('PEXPIRETIME', old)
if stream then
  redis.call('SET', new, stream:sub(1, 4) .. '\2' .. stream:sub(265), 'NX', 'PXAT', expires)
  redis.call('DEL', old)
end
