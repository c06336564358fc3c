#!lua
-- Counts a batch of impressions and events: all of it or none, and at most once.
-- batch.py and writer.py describe ARGV[1]. Returns Redis's time and the record of the writer's
-- last batch, and with a refusal also what the writer needs for its next attempt.
--include changes
--include marks
--include conversions
--include decisions
local site, catalog, changes, writers, days, stream, log, lineups = unpack(KEYS, 1, 8)
local batch = cjson.decode(ARGV[1])
local writer, after, number = unpack(batch.writer)
local first_serial, stream_size, stream_width, stream_ttl = unpack(batch.stream)
local terms = batch.terms

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local format, epoch, version = unpack(redis.call('HMGET', site, 'format', 'epoch', 'version'))
if format ~= batch.site[1] or epoch ~= batch.site[2] then
  return {now, false}
end

local function reply(record, refusal)
  if refusal == '' then
    return {now, record}
  end
  local deliveries = {}
  for index, demand in ipairs(batch.demands) do
    deliveries[index] = redis.call('HMGET', KEYS[demand[1]], demand[2], unpack(batch.metrics))
  end
  return {now, record, changes_since(terms.version, site, catalog, changes), deliveries}
end

local function conclude(refusal, marks, unpaid)
  local record = cjson.encode({number, now, refusal, marks or '', unpaid or {}})
  redis.call('HSET', writers, writer, record)
  return reply(record, refusal)
end

-- Drops the records of writers that have long been silent. `dropped` stands in for them with the
-- time of the latest, so that a writer can tell a dropped record from a lost one.
local function drop_old_records(latest)
  local WEEK, records = 7 * 86400 * 1000, redis.call('HGETALL', writers)
  for at = 1, #records, 2 do
    local written = cjson.decode(records[at + 1])[2]
    if written < now - WEEK then
      redis.call('HDEL', writers, records[at])
      latest = math.max(latest, written)
    end
  end
  redis.call('HSET', writers, 'dropped', cjson.encode({0, latest, '', '', {}}))
end

local record, dropped = unpack(redis.call('HMGET', writers, writer, 'dropped'))
record = record or dropped or cjson.encode({0, 0, '', '', {}})
local last, last_time, last_refusal = unpack(cjson.decode(record))
if last == number then
  return reply(record, last_refusal)
elseif last ~= after then
  return {now, record}
elseif last == 0 then
  drop_old_records(last_time)
end

local function limit(stored, pace)
  return math.min(tonumber(stored) or math.huge, pace or math.huge)
end

-- The rule of `room` in eligibility.py: the last impression must find some budget left.
local function has_room(key, day, count, price, pace_impressions, pace_spend)
  local held = redis.call('HMGET', KEYS[key], 'i', day, 's', 'cap', 'daily_cap', 'budget', 'c', 'click_cap')
  return (held[1] or 0) + count <= limit(held[4], pace_impressions)
    and (held[2] or 0) + count <= limit(held[5])
    and (held[3] or 0) + (count - 1) * price < limit(held[6], pace_spend)
    and (held[7] or 0) + 0 < limit(held[8])
end

-- A stream that has lost impressions is never extended, or they could be clicked.
local extends = stream_size > first_serial
local has_gap = extends and read_stream(stream) < first_serial

-- A batch that is put back has been served already, and comes without terms.
if terms then
  if now > terms.not_after then
    return conclude('late')
  elseif has_gap then
    return conclude('lost')
  elseif terms.strict and terms.version ~= (version or '') then
    return conclude('stale')
  end
  for _, demand in ipairs(batch.demands) do
    if not has_room(unpack(demand)) then
      return conclude('full')
    end
  end
end

-- Nothing below may refuse: a script does not roll back.

-- Only a key that has gained a field can be new, and so need an expiry or a place among the days.
local gained = {}

local function add(cells, by)
  local amount = tonumber(by)
  for at = 1, #cells, 2 do
    if redis.call('HINCRBY', KEYS[cells[at]], cells[at + 1], by) == amount then
      gained[cells[at]] = true
    end
  end
end

-- Charges as much of an amount as the budget has room for, and returns the rest.
local function charge(amount, delivery, cells)
  local held = redis.call('HMGET', KEYS[delivery], 's', 'budget')
  local paid = math.min(amount, math.max(limit(held[2]) - (held[1] or 0), 0))
  if paid ~= 0 then
    local by = string.format('%.0f', paid)
    redis.call('HINCRBY', KEYS[delivery], 's', by)
    add(cells, by)
  end
  return amount - paid
end

local function credit(line, count, prices)
  add(line.cells, tostring(count))
  return line.price and charge(prices * line.price, unpack(line.spend)) or 0
end

local function mark(line, key, serial)
  if line.conversion then
    return mark_conversion(line.conversion, KEYS[key], serial, now)
  end
  local offset = mark_offset(KEYS[key], serial, line.bit)
  return not offset and 'u' or redis.call('SETBIT', KEYS[key], offset, 1) == 0 and 'c' or 'd'
end

local function note(line, key, serial)
  local stream_id, value = KEYS[key]:match('(%x+):marks$'), line.conversion and line.conversion.value
  return string.format('["%s","%s",%d,%s]', line.cells[2], stream_id, serial, value or 0)
end

if extends and not has_gap then
  write_stream(stream, stream_size, stream_width, stream_ttl)
end
local marks, unpaid, new_days = {}, {}, {}
for index, line in ipairs(batch.impressions) do
  local rest = credit(line, line.number, 1)
  if rest > 0 then
    unpaid[tostring(index)] = rest
  end
  new_days[line.day] = gained[line.cells[3]]
end
for _, line in ipairs(batch.events) do
  local firsts = 0
  for _, event in ipairs(line.marks) do
    marks[event[1]] = mark(line, event[2], event[3])
    if marks[event[1]] == 'c' then
      firsts = firsts + 1
      batch.notes[#batch.notes + 1] = note(line, event[2], event[3])
    end
  end
  if firsts > 0 then
    credit(line, firsts, firsts)
  end
end
for _, increment in ipairs(batch.increments) do
  add({increment[1], increment[2]}, increment[3])
end
for _, key in ipairs(batch.hours) do
  if gained[key] then
    redis.call('EXPIRE', KEYS[key], batch.hour_ttl, 'NX')
  end
end
for day in pairs(new_days) do
  redis.call('SADD', days, day)
end
if batch.log_bytes > 0 and #batch.notes > 0 then
  append_to_log(log, batch.notes, batch.log_bytes, now)
elseif batch.log_bytes == 0 and extends then
  redis.call('UNLINK', log, lineups) -- What they hold would no longer be complete.
end
if #batch.lineups > 0 then
  declare_lineups(log, lineups, batch.lineups, now)
end
return conclude('', table.concat(marks), unpaid)
