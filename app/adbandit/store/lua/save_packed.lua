#!lua
-- Puts ARGV[3] in the field ARGV[1] of the hash KEYS[1], if that still holds the claim ARGV[2].
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
end
