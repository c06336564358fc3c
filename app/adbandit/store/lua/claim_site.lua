#!lua flags=allow-oom
-- Gives a new site its format, time zone and click window, and returns those that the site has.
local site = KEYS[1]
if redis.call('TYPE', site).ok == 'string' then
  return redis.error_reply('a restore is under way, or was cut short and must be run again')
end
if redis.call('HEXISTS', site, 'format') == 0 then
  redis.call('HSET', site, 'format', ARGV[1], 'timezone', ARGV[2], 'click_window', ARGV[3])
end
return redis.call('HMGET', site, 'format', 'timezone', 'click_window')
