-- Returns the catalog's version and, as JSON, the documents saved since the version `known`, and
-- then the versions that those saves replaced.
-- Returns the version alone when the log does not reach back to that, or holds too much.
local function changes_since(known, site, catalog, changes)
  -- These bound the call's time, and leave room for one step of a large edit (see database.py).
  local MOST_DOCUMENTS, MOST_BYTES = 5000, 2 ^ 21
  local version = redis.call('HGET', site, 'version') or ''
  if version == known then
    return {version, '{}'}
  end

  local documents, replaced, count, bytes = {}, {}, 0, 0
  for index = 0, redis.call('LLEN', changes) - 1 do
    local change = cjson.decode(redis.call('LINDEX', changes, index))
    count, bytes = count + #change.documents, bytes + (change.bytes or 0)
    if count > MOST_DOCUMENTS or bytes > MOST_BYTES then
      break
    end
    for _, name in ipairs(change.documents) do
      documents[name] = documents[name] or redis.call('HGET', catalog, name) or nil
    end
    table.insert(replaced, 1, change.after)
    if change.after == known then
      return {version, cjson.encode(documents), unpack(replaced)}
    end
  end
  return {version}
end
