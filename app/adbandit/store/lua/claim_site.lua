-- Gives a new site the fields in ARGV, and returns those that the site has.
-- With no #!lua line, it also runs in a Redis that refuses writes, as long as it makes none.
local site = KEYS[1]
if redis.call('TYPE', site).ok == 'string' then
  return redis.error_reply('a restore is under way, or was cut short and must be run again')
end
if redis.call('HEXISTS', site, 'format') == 0 then
  redis.call('HSET', site, unpack(ARGV))
end
return redis.call('HGETALL', site)
