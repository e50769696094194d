-- Has Neovim's own client ask `loopwright lsp` about a file, and exits with 1 at a wrong answer.

local TEXT = {
  "#next = affine_map<(i) -> (i + 1)>",
  'func.func private @"é😀"(%x: index) -> index',
  "func.func @first(%x: index) -> index {",
  '  %y = call @"é😀"(%x) : (index) -> index',
  "  cf.br ^end(%x : index)",
  "^end(%z: index):",
  "  %sum = affine.apply #next(%y)",
  "  return %sum : index",
  "}",
  "func.func @second(%x: index) -> index {",
  "  return %x : index",
  "}",
}

-- Debian 12 has Neovim 0.7, which lacks these two parts of the documented set-up.
if not vim.lsp.start then
  vim.lsp.start = function(config) vim.lsp.buf_attach_client(0, vim.lsp.start_client(config)) end
  vim.cmd("autocmd BufRead *.mlir set filetype=mlir")
end

local function wait(what, condition) assert(vim.wait(20000, condition, 20), "no " .. what) end

local function place(line, needle) return { line, TEXT[line]:find(needle, 1, true) - 1 } end

local function expect(expected, actual) assert(vim.deep_equal(expected, actual), vim.inspect({ expected, actual })) end

local function definition(from, to)
  vim.api.nvim_win_set_cursor(0, from)
  vim.lsp.buf.definition()
  wait("jump", function() return not vim.deep_equal(vim.api.nvim_win_get_cursor(0), from) end)
  expect(to, vim.api.nvim_win_get_cursor(0))
end

local function references(from, expected)
  vim.fn.setqflist({})
  vim.api.nvim_win_set_cursor(0, from)
  vim.lsp.buf.references()
  wait("references", function() return #vim.fn.getqflist() > 0 end)
  expect(expected, vim.tbl_map(function(item) return { item.lnum, item.col - 1 } end, vim.fn.getqflist()))
  vim.cmd("cclose")
end

local function check()
  dofile("init.lua")
  vim.fn.writefile(TEXT, "déjà vu.mlir")
  vim.cmd("edit " .. vim.fn.fnameescape("déjà vu.mlir"))
  wait("server", function() return next((vim.lsp.get_clients or vim.lsp.get_active_clients)()) ~= nil end)

  definition(place(4, "%x"), place(3, "%x"))
  definition(place(11, "%x"), place(10, "%x"))
  definition(place(4, "@"), place(2, "@"))
  definition(place(5, "^end"), place(6, "^end"))
  definition(place(7, "#next"), place(1, "#next"))
  references(place(3, "%x"), { place(3, "%x"), place(4, "%x"), place(5, "%x") })
  references(place(2, "@"), { place(2, "@"), place(4, "@") })
  references(place(6, "^end"), { place(5, "^end"), place(6, "^end") })
  references(place(1, "#next"), { place(1, "#next"), place(7, "#next") })

  vim.api.nvim_buf_set_lines(0, 3, 4, true, { (TEXT[4]:gsub("%%x", "%%w")) })
  wait("error", function() return #vim.diagnostic.get(0) > 0 end)
  expect(place(4, "%x"), { vim.diagnostic.get(0)[1].lnum + 1, vim.diagnostic.get(0)[1].col })
end

local is_right, failure = xpcall(check, debug.traceback)
io.stderr:write(failure or "")
vim.cmd(is_right and "quitall!" or "cquit!")
