-- Additions to the hashes in KEYS, by index. They are gathered and then saved with two commands a
-- hash. With one HINCRBY for each field, a commit takes Redis a quarter longer.
-- Lua's numbers are exact below EXACT, and it can pass a command only 8,000 arguments.
local EXACT, FIELDS_PER_COMMAND = 2 ^ 53, 1000
local amounts = {}
-- Only a key that has gained a field can be new.
local gained = {}

-- Some versions of Redis would write a round number with an exponent. Remembering the digits saves
-- an eighth of a commit's time.
local digits_of = setmetatable({}, {__index = function(known, number)
  known[number] = string.format('%d', number)
  return known[number]
end})

local function add(key, field, amount)
  local own = amounts[key]
  if own then
    own[field] = (own[field] or 0) + amount
  else
    amounts[key] = {[field] = amount}
  end
end

-- For an amount that Lua's numbers would round, or that might take its sum past 64 bits. Such a sum
-- stays as it is: an error would leave half a batch counted.
local function add_digits(key, field, digits)
  redis.pcall('HINCRBY', KEYS[key], field, digits)
  redis.call('HSET', KEYS[key], field, redis.call('HGET', KEYS[key], field) or 0)
  gained[key] = true
end

local function save_fields(key, own, fields)
  local held, written, size = redis.call('HMGET', KEYS[key], unpack(fields)), {}, 0
  for at = 1, #fields do
    local field = fields[at]
    local sum = (held[at] or 0) + own[field]
    if sum < EXACT then
      written[size + 1], written[size + 2], size = field, digits_of[sum], size + 2
    else
      add_digits(key, field, digits_of[own[field]])
    end
    if not held[at] then
      gained[key] = true
    end
  end
  if size > 0 then
    redis.call('HSET', KEYS[key], unpack(written))
  end
end

-- `expiring` lists the keys that are to go `seconds` after they were made.
local function save_counters(expiring, seconds)
  for key, own in pairs(amounts) do
    local fields, size = {}, 0
    for field in pairs(own) do
      if size == FIELDS_PER_COMMAND then
        save_fields(key, own, fields)
        fields, size = {}, 0
      end
      size = size + 1
      fields[size] = field
    end
    save_fields(key, own, fields)
  end
  for _, key in ipairs(expiring) do
    if gained[key] then
      redis.call('EXPIRE', KEYS[key], seconds, 'NX')
    end
  end
end
