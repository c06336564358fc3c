-- Runs one step of a restore, once, if the site is as the step before left it.
-- The site's mark is its catalog version or, during a restore, the string that stands in its place.
-- Each further key has a command in ARGV: the number of its arguments, its name, and those.
-- With no #!lua line, Redis judges by the first command, so a full Redis can still be emptied.
local site, before, after = KEYS[1], ARGV[1], ARGV[2]

local closed = redis.call('TYPE', site).ok == 'string'
local mark = closed and redis.call('GET', site) or redis.call('HGET', site, 'version') or ''
if mark ~= before then
  return mark == after and 1 or 0
end

local at = 3
for index = 2, #KEYS do
  local last = at + 1 + ARGV[at]
  redis.call(ARGV[at + 1], KEYS[index], unpack(ARGV, at + 2, last))
  at = last + 1
end
return 1
