#!lua
-- Writes every counter and mark that a batch touches again, with the value that it has now.
--
-- A crash can leave half a commit at the end of the append-only file. Redis skips it at that start
-- but leaves it in the file, and runs it at the next. These writes follow it there, and undo it.
--include marks
local batch = cjson.decode(ARGV[1])

local function rewrite(key, field)
  local value = redis.call('HGET', KEYS[key], field)
  -- Redis records only the commands that change something.
  redis.call('HSET', KEYS[key], field, value or 0)
  if not value then
    redis.call('HDEL', KEYS[key], field)
  end
end

local function rewrite_cells(cells)
  for at = 1, #cells, 2 do
    rewrite(cells[at], cells[at + 1])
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
  rewrite_cells(conversion.first)
  rewrite_cells(conversion.value_cells)
end

for _, lines in ipairs({batch.impressions, batch.events}) do
  for _, line in ipairs(lines) do
    rewrite_cells(line.cells)
    if line.spend then
      rewrite(line.spend[1], 's')
      rewrite_cells(line.spend[2])
    end
    if line.conversion then
      rewrite_conversion(line.conversion)
    end
    for _, event in ipairs(not line.conversion and line.marks or {}) do
      local key = KEYS[event[2]]
      local offset = mark_offset(key, event[3], line.bit)
      if offset then
        redis.call('SETBIT', key, offset, redis.call('SETBIT', key, offset, 1))
      end
    end
  end
end
for _, increment in ipairs(batch.increments) do
  rewrite(increment[1], increment[2])
end
