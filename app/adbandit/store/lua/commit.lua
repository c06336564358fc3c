#!lua
-- Counts a batch of impressions, views and clicks: all of it or none, and at most once.
--
-- A stream is one string: its impression count (4 bytes), the number of its last batch (4), the
-- length (1) and text (255) of that batch's verdict, then a view bit and a click bit for each
-- impression. batch.py describes ARGV[1], in which keys are indexes into KEYS.
local stream, site, days = KEYS[1], KEYS[2], KEYS[3]
local batch = cjson.decode(ARGV[1])
local HEADER, BITS_START = '>I4I4Bc0', 264 * 8

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local header = redis.call('GETRANGE', stream, 0, 263)
if header == '' then
  return {now, 'lost'}
end
local impressions, last_batch, last_verdict = struct.unpack(HEADER, header)
if last_batch == batch.number then
  return {now, last_verdict}
elseif last_batch ~= batch.number - 1 then
  return {now, 'lost'}
end

local function decide(verdict)
  redis.call('SETRANGE', stream, 0, struct.pack(HEADER, impressions, batch.number, #verdict, verdict))
  redis.call('EXPIRE', stream, batch.stream_ttl)
  return {now, verdict}
end

-- Its requests have been answered as uncounted by now, so it must not count after a freeze.
if now > batch.not_after then
  return decide('late')
end
if batch.version and batch.version ~= (redis.call('HGET', site, 'version') or '') then
  return decide('stale')
end

local function limit(stored, pace)
  return math.min(tonumber(stored) or math.huge, pace or math.huge)
end

-- The rule of `room` in eligibility.py: the last impression must find some budget left.
for _, demand in ipairs(batch.demands) do
  local key, count, price, pace_impressions, pace_spend = unpack(demand)
  local held = redis.call('HMGET', KEYS[key], 'i', batch.day, 's', 'cap', 'daily_cap', 'budget')
  if (held[1] or 0) + count > limit(held[4], pace_impressions)
    or (held[2] or 0) + count > limit(held[5])
    or (held[3] or 0) + (count - 1) * price >= limit(held[6], pace_spend) then
    return decide('full')
  end
end

-- Nothing below may refuse: a script does not roll back.
local stream_sizes, marks = {}, {}

local function mark(key, serial, bit)
  if not stream_sizes[key] then
    local size = redis.call('GETRANGE', KEYS[key], 0, 3)
    stream_sizes[key] = size == '' and 0 or struct.unpack('>I4', size)
  end
  if serial >= stream_sizes[key] then
    return 'u'
  end
  return redis.call('SETBIT', KEYS[key], BITS_START + 2 * serial + bit, 1) == 0 and 'c' or 'd'
end

local function charge(line, count)
  local held = redis.call('HMGET', KEYS[line.delivery], 's', 'budget')
  local amount = math.min(count * line.price, limit(held[2]) - (held[1] or 0))
  if amount > 0 then
    amount = string.format('%.0f', amount)
    redis.call('HINCRBY', KEYS[line.delivery], 's', amount)
    redis.call('HINCRBY', KEYS[line.report], line.spend, amount)
  end
end

local function credit(line, count)
  local by, cells = tostring(count), line.cells
  for at = 1, #cells, 2 do
    redis.call('HINCRBY', KEYS[cells[at]], cells[at + 1], by)
  end
  if line.price then
    charge(line, count)
  end
end

for _, line in ipairs(batch.impressions) do
  credit(line, line.count)
  impressions = impressions + line.count
end
for _, line in ipairs(batch.events) do
  local firsts = 0
  for _, event in ipairs(line.marks) do
    local outcome = mark(event[2], event[3], line.bit)
    marks[event[1]] = outcome
    firsts = firsts + (outcome == 'c' and 1 or 0)
  end
  if firsts > 0 then
    credit(line, firsts)
  end
end
for _, extra in ipairs(batch.extras) do
  redis.call('HINCRBY', KEYS[extra[1]], extra[2], extra[3])
end
for _, key in ipairs(batch.hours) do
  redis.call('EXPIRE', KEYS[key], batch.hour_ttl, 'NX')
end
if #batch.impressions > 0 then
  redis.call('SADD', days, batch.day)
end
return decide('=' .. table.concat(marks))
