#!lua
-- Writes every counter and mark that a batch touches again, with the value that it has now.
--
-- A crash can leave half a commit at the end of the append-only file. Redis skips it at that start
-- but leaves it in the file, and runs it at the next. These writes follow it there, and undo it.
--include lines
--include marks
local batch = cjson.decode(ARGV[1])

local rewritten = {}

local function rewrite(key, field)
  if rewritten[key .. ':' .. field] then
    return
  end
  rewritten[key .. ':' .. field] = true
  local value = redis.call('HGET', KEYS[key], field)
  -- Redis records only the commands that change something.
  redis.call('HSET', KEYS[key], field, value or 0)
  if not value then
    redis.call('HDEL', KEYS[key], field)
  end
end

local function rewrite_conversion(conversion)
  local marks = KEYS[conversion.marks]
  for _, member in ipairs({conversion.once, conversion.impression}) do
    local score = redis.call('ZSCORE', marks, member)
    redis.call('ZADD', marks, 0, member)
    redis.call('ZREM', marks, member)
    if score then
      redis.call('ZADD', marks, score, member)
    end
  end
  rewrite(unpack(conversion.first))
end

for _, line in ipairs(batch.impressions) do
  credit_impressions(rewrite, rewrite, line, line[9])
end
for _, line in ipairs(batch.events) do
  local key, serial, bit, price, _, conversion = unpack(line, 7, 12)
  credit_event(rewrite, rewrite, line, price)
  local offset = not conversion and mark_offset(KEYS[key], serial, bit)
  if conversion then
    rewrite_conversion(conversion)
  elseif offset then
    redis.call('SETBIT', KEYS[key], offset, redis.call('SETBIT', KEYS[key], offset, 1))
  end
end
for _, increments in ipairs(batch.increments) do
  for field in pairs(increments[2]) do
    rewrite(increments[1], field)
  end
end
