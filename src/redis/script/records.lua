-- Opens the keys that are not limits: tickets, memos, rosters and boards. Each is a tag, when it ends, and a body
-- that the steps read.

local function clear(cell)
  cell.ends, cell.body = 0, ''
end

local function load(cell, value)
  local tag, ends, rest = struct.unpack('<Bd', value)
  cell.ends, cell.body = ends, value:sub(rest)
  return tag == cell.form.tag and #cell.body >= cell.form.least_body and #value + 1
end

local function save(cell)
  return struct.pack('<Bd', cell.form.tag, cell.ends) .. cell.body
end

local function expiry(cell)
  return cell.ends
end

local function opener(tag, least_body)
  local form = { tag = tag, least_body = least_body, clear = clear, load = load, save = save, expiry = expiry }
  return function(key)
    return use('cells').open(key, form)
  end
end

return { ticket = opener(0xB8, 28), memo = opener(0xB9, 8), roster = opener(0xBA, 0), board = opener(0xBB, 0) }
