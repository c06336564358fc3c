-- Conversions come for longer than a stream lives, and several to an impression, so their marks
-- are the members of one sorted set, scored by time. It has no expiry, so it is never evicted.
local function mark_conversion(conversion, stream, serial, now)
  local size = read_stream(stream)
  -- Once the stream has expired, only the impression's row in its day is left to vouch for it.
  local row = size == 0 and redis.call('HGET', KEYS[conversion.row[1]], conversion.row[2])
  if serial >= size and tonumber(row or 0) <= 0 then
    return 'u'
  end
  local marks = KEYS[conversion.marks]
  if redis.call('ZADD', marks, 'NX', now, conversion.once) == 0 then
    return 'd'
  end
  if redis.call('ZADD', marks, now, conversion.impression) == 1 then
    redis.call('HINCRBY', KEYS[conversion.first[1]], conversion.first[2], 1)
  end
  local cells = conversion.value_cells
  for at = 1, #cells, 2 do
    -- A sum that would overflow stays as it is: an error would leave half a batch counted.
    redis.pcall('HINCRBY', KEYS[cells[at]], cells[at + 1], conversion.value)
  end
  redis.call('ZREMRANGEBYSCORE', marks, '-inf', now - conversion.kept_for * 1000)
  return 'c'
end
