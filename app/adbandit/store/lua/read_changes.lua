#!lua flags=no-writes
--include changes
return changes_since(ARGV[1], unpack(KEYS))
