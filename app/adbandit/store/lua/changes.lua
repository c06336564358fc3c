-- Returns the catalog's version and, as JSON, the documents saved since the version `known`, and
-- then the versions that those saves replaced.
-- Returns the version alone when the log does not reach back to that, or holds too much.
local function changes_since(known, site, catalog, changes)
  local MOST_DOCUMENTS = 5000
  local version = redis.call('HGET', site, 'version') or ''
  if version == known then
    return {version, '{}'}
  end

  local documents, replaced, count = {}, {}, 0
  for index = 0, redis.call('LLEN', changes) - 1 do
    local change = cjson.decode(redis.call('LINDEX', changes, index))
    count = count + #change.documents
    if count > MOST_DOCUMENTS then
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
