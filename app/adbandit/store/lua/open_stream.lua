#!lua
-- Creates a stream with no impressions and no batches, and returns Redis's clock in milliseconds.
redis.call('SET', KEYS[1], struct.pack('>I4I4B', 0, 0, 0), 'NX', 'EX', ARGV[1])
local time = redis.call('TIME')
return time[1] * 1000 + math.floor(time[2] / 1000)
