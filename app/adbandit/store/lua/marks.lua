-- A stream is one string: its number of impressions (4 bytes), its number of marks for each (1),
-- and then those marks, a bit each.
local STREAM_HEADER, streams = '>I4B', {}

local function read_stream(key)
  if not streams[key] then
    local header = redis.call('GETRANGE', key, 0, 4)
    streams[key] = header == '' and {0, 0} or {struct.unpack(STREAM_HEADER, header)}
  end
  return unpack(streams[key])
end

local function write_stream(key, size, width, ttl)
  redis.call('SETRANGE', key, 0, struct.pack(STREAM_HEADER, size, width))
  redis.call('EXPIRE', key, ttl)
  streams[key] = {size, width}
end

-- Returns nothing if Redis holds no such impression.
local function mark_offset(key, serial, bit)
  local size, width = read_stream(key)
  return serial < size and bit < width and 5 * 8 + serial * width + bit
end
