#!lua
-- Begins or ends a migration, unless another host has just done so. ARGV holds the site's `format`
-- and `migrating` as they were read, their new values, a new version and a new log of changes.
local site, changes = KEYS[1], KEYS[2]
local held = redis.call('HMGET', site, 'format', 'migrating', 'version')
if held[1] ~= ARGV[1] or (held[2] or '') ~= ARGV[2] then
  return
end
-- Not random, so that a migration that a failover undid leads to the same epoch again.
redis.call('HSETNX', site, 'epoch', held[3] or ARGV[5])
redis.call('HSET', site, 'format', ARGV[3], 'migrating', ARGV[4], 'version', ARGV[5])
redis.call('DEL', changes)
redis.call('LPUSH', changes, ARGV[6])
