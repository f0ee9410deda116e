-- The keys that are not limits: tickets, memos and rosters.

local pack, unpack_at = struct.pack, struct.unpack

-- Each is a tag, when it ends, and a body that the steps read.
local function form_with(tag, least_body)
  return {
    clear = function(cell)
      cell.ends, cell.body = 0, ''
    end,
    load = function(cell, value)
      local its_tag, ends, rest = unpack_at('<Bd', value)
      cell.ends, cell.body = ends, value:sub(rest)
      return its_tag == tag and #cell.body >= least_body and #value + 1
    end,
    save = function(cell)
      return pack('<Bd', tag, cell.ends) .. cell.body
    end,
    expiry = function(cell)
      return cell.ends
    end,
  }
end

return { ticket = form_with(0xB8, 28), memo = form_with(0xB9, 8), roster = form_with(0xBA, 0) }
