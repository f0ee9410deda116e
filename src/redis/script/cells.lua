-- Keys as tables, each read once and written once a call.
--
-- A cell's `form` is a kernel or a kind of record. It can clear() a cell, load() one from a value and give where
-- that ends, and tell its expiry(). A form that is a string can save(); any other can fetch() and write().
--
-- Format 1, which every later release must read. Layouts are in `struct`'s letters, little-endian and unpadded: I7
-- is an unsigned number of 7 bytes, d a double, and a text is its length (I4) and bytes. Times are microseconds.
-- The first byte is a tag, so a new layout takes a new one.
--
--   B1 narrow bucket    I3 n, I6 p, I7 and I3 when it is unused again (whole and ticks), I7 when it was written
--   B2 wide bucket      the same with I5 for I3, if n is 2^24 or more
--   B3 fixed window     I7 end, I6 count
--   B4 sliding counter  I7 end, I6 period, I6 current, I6 previous
--   B5 warm-up          I7 next free, I6 and I4 warmth (whole and ticks), I6 idle time that cools nothing
--   B6 sliding window   I6 keep, I7 until when, I6 first, I6 next, I6 leaves deleted, the open leaf's pairs of d.
--                       This is the field `head` of a hash. Each other node is pairs of d, in the field
--                       I7 (16 x number + level). See log_tree.lua.
--   B7 slots            d a time by which all leases end. This is the member of a sorted set whose score is inf.
--                       Each other is B permit, I8 and I4 ticket. See slots.lua.
--
-- Any of those may go on with I7 paused until, I7 generation, I7 until when; and then for each waiting node
-- c16 id, B priority, I5 cost, I7 when its place ends, text call.
--
--   B8 ticket   d end, d renewable until, d life, d shortest life, text, and each receipt after its length (B)
--   B9 memo     d end, d when the grant may go, and the caller's text
--   BA roster   d end, and for each node c16 id, d end, I4 weight, d demand
--   BB board    d end, and for each entry d end, text name, text
--
-- A receipt is I7 generation, I7 mark, B size, and then the state before and after the charge, from B1 to B5. A
-- sliding window's has a size of 0 and no states, and a slot's is empty.

local now, values, ttls, max = run.now, run.values, run.ttls, math.max
local LONGEST_LIFE = 2 ^ 52

local cells = {}
local by_index, opened = {}, {}

local function load(cell, value)
  local rest = cell.form.load(cell, value)
  if not rest or rest > #value then return rest end
  local paused_until, generation, generation_until, at = struct.unpack('<I7I7I7', value, rest)
  if paused_until > now then cell.paused_until = paused_until end
  if generation_until > now then cell.generation, cell.generation_until = generation, generation_until end
  if at <= #value then use('queue').load(cell, value, at) end
  return true
end

-- Gives nothing if the key holds something else. An index below 0 counts from the last key that holds a string.
function cells.open(index, form)
  if index < 0 then index = run.strings - index end
  local cell = by_index[index]
  if cell ~= nil then return cell and cell.form == form and cell end

  -- Nine fields make room for sixteen, so that the form's own do not make the table grow.
  cell = { form = form, index = index, key = KEYS[index], dirty = ttls[index] ~= nil, present = false, ttl = false,
           paused_until = false, generation = false, queue = false }
  local value = values[index]
  if form.in_pieces then
    value = form.fetch(cell)
    if value and value.err and not value.err:find('WRONGTYPE') then error(value) end
  end
  if value then
    local parsed, sound = pcall(load, cell, value)
    cell.present = true
    if not (parsed and sound) then cell = false end
  else
    form.clear(cell)
  end
  by_index[index] = cell
  if cell then opened[#opened + 1], values[index] = cell, '' end -- which keeps the plain loop off it
  return cell
end

local function trailer_of(cell)
  local queue = cell.queue and use('queue').save(cell) or ''
  if not (cell.paused_until or cell.generation or queue ~= '') then return '' end
  return struct.pack('<I7I7I7', cell.paused_until or 0, cell.generation or 0, cell.generation_until or 0) .. queue
end

local function life_of(cell)
  local expiry = max(now, cell.form.expiry(cell), cell.needed_until or 0, cell.paused_until or 0,
                     cell.generation_until or 0, cell.queue and use('queue').expiry(cell) or 0)
  return math.min(expiry - now, LONGEST_LIFE)
end

-- Hands the strings to main.lua to write.
--
-- Redis checks its memory only until a script's first write. So writes that need memory come first, and the call
-- fails whole; but one that only finishes grants starts with a write that is always allowed.
function cells.prepare()
  local must_pass = run.only_finishing
  for _, cell in ipairs(opened) do
    if cell.dirty and not cell.deleted then
      cell.ttl = run.ttl_for(life_of(cell))
      if must_pass then redis.call('EXPIRE', cell.key, cell.ttl) end
      must_pass = false
      if not cell.form.in_pieces then
        values[cell.index], ttls[cell.index] = cell.form.save(cell) .. trailer_of(cell), cell.ttl
      end
    end
  end
end

function cells.write()
  local later = {}
  for _, cell in ipairs(opened) do
    if cell.deleted then
      later[#later + 1] = { 'DEL', cell.key }
    elseif cell.dirty then
      if cell.form.in_pieces then cell.form.write(cell, trailer_of(cell), cell.ttl, later) end
    elseif cell.needed_until and redis.call('PTTL', cell.key) * 1000 < cell.needed_until - now + 1000 then
      later[#later + 1] = { 'EXPIRE', cell.key, run.ttl_for(life_of(cell)) }
    end
    if cell.has_news and cell.queue then use('queue').call_first(cell) end
  end
  for _, command in ipairs(later) do
    redis.call(unpack(command))
  end
  if run.has_messages then use('queue').publish() end
end

return cells
