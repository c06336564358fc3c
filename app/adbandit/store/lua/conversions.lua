-- Conversions come for longer than a stream lives, and several to an impression, so their marks
-- are the members of one sorted set, scored by time. It has no expiry, so it is never evicted.
local function mark_conversion(conversion, stream, serial, day, row, now)
  local size = read_stream(stream)
  -- Once the stream has expired, only the impression's row in its day is left to vouch for it.
  local served = size == 0 and redis.call('HGET', day, row .. ':i')
  if serial >= size and tonumber(served or 0) <= 0 then
    return 'u'
  end
  local marks = KEYS[conversion.marks]
  if redis.call('ZADD', marks, 'NX', now, conversion.once) == 0 then
    return 'd'
  end
  if redis.call('ZADD', marks, now, conversion.impression) == 1 then
    add(conversion.first[1], conversion.first[2], 1)
  end
  redis.call('ZREMRANGEBYSCORE', marks, '-inf', now - conversion.kept_for * 1000)
  return 'c'
end
