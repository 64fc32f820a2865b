#include "tools/inspect/process_image.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <fcntl.h>

#include <cstdlib>
#include <cstring>
#include <format>

#include "tools/inspect/process.hpp"

namespace fletch::inspect {
namespace {

template <typename Value>
using MallocPtr = std::unique_ptr<Value, void (*)(void*)>;

// Opening through /proc also finds a program that runs in a container, or was rebuilt while running.
int open_mapped_file(Dwfl_Module* module, void** pid_pointer, const char* path, Dwarf_Addr base, char** file_name,
                     Elf** elf) {
  if (*pid_pointer != nullptr && path[0] == '/' && std::strncmp(path, "/dev/", 5) != 0) {
    const int pid = *static_cast<int*>(*pid_pointer);
    const std::string executable = std::format("/proc/{}/exe", pid);
    const std::string open_path =
        read_link(executable) == path ? executable : std::format("/proc/{}/root{}", pid, path);
    if (const int file = open(open_path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
      *file_name = strdup(path);
      return file;
    }
  }
  return dwfl_linux_proc_find_elf(module, pid_pointer, path, base, file_name, elf);
}

int skip_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks kUnwindingCallbacks = {open_mapped_file, skip_debug_file, nullptr, nullptr};
constexpr Dwfl_Callbacks kSymbolCallbacks = {open_mapped_file, dwfl_standard_find_debuginfo, nullptr, nullptr};

std::string demangle_symbol(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@')));
  if (!name.starts_with("_Z")) return name;
  const MallocPtr<char> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

std::string get_function_name(Dwarf_Die* function) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(function);
  return name == nullptr ? "??" : demangle_symbol(name);
}

Dwarf_Die* find_compilation_unit(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  // Clang writes no table of address ranges.
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

/// Appends the inlined calls below `scope` that cover `address`, outermost first. False if no code there does.
bool find_inlined_calls(Dwarf_Die* scope, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int more = dwarf_child(scope, &child); more == 0; more = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_namespace || tag == DW_TAG_module) {
      if (find_inlined_calls(&child, address, calls)) return true;
    } else if (dwarf_haspc(&child, address) > 0) {
      if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
      find_inlined_calls(&child, address, calls);
      return true;
    }
  }
  return false;
}

void set_call_site(Dwarf_Die* unit, Dwarf_Die* call, Frame& caller) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return;
  }
  const char* path = dwarf_filesrc(files, file, nullptr, nullptr);
  caller.file = path == nullptr ? "" : path;
  caller.line = static_cast<int>(line);
}

const char* get_module_path(Dwfl_Module* module, Dwarf_Addr* start = nullptr) {
  return dwfl_module_info(module, nullptr, start, nullptr, nullptr, nullptr, nullptr, nullptr);
}

}  // namespace

ProcessImage::ProcessImage(int pid, Purpose purpose)
    : pid_(pid), dwfl_(dwfl_begin(purpose == Purpose::kSymbols ? &kSymbolCallbacks : &kUnwindingCallbacks), dwfl_end) {
  if (!dwfl_) throw std::bad_alloc();
  dwfl_linux_proc_report(dwfl_.get(), pid);
  dwfl_report_end(dwfl_.get(), nullptr, nullptr);
  const auto attach_pid = [](Dwfl_Module*, void** user_data, const char*, Dwarf_Addr, void* pid_pointer) {
    *user_data = pid_pointer;
    return static_cast<int>(DWARF_CB_OK);
  };
  dwfl_getmodules(dwfl_.get(), attach_pid, &pid_, 0);
  dwfl_linux_proc_attach(dwfl_.get(), pid, /*assume_ptrace_stopped=*/true);
}

std::vector<Dwarf_Addr> ProcessImage::unwind_thread(int thread, size_t max_frames) {
  std::vector<Dwarf_Addr> addresses;
  addresses.reserve(max_frames);
  const auto visit = [](Dwfl_Frame* frame, void* list_pointer) {
    auto& list = *static_cast<std::vector<Dwarf_Addr>*>(list_pointer);
    Dwarf_Addr address = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &address, &is_exact)) return static_cast<int>(DWARF_CB_ABORT);
    list.push_back(is_exact ? address : address - 1);  // A return address may lie on the next line.
    return static_cast<int>(list.size() < list.capacity() ? DWARF_CB_OK : DWARF_CB_ABORT);
  };
  // libdw may report an error at the true end of a stack, so only the frames count.
  dwfl_getthread_frames(dwfl_.get(), thread, visit, &addresses);
  return addresses;
}

ProcessImage::Location ProcessImage::locate_address(Dwarf_Addr address) {
  Dwfl_Module* module = dwfl_addrmodule(dwfl_.get(), address);
  if (module == nullptr) return {"", 0};
  Dwarf_Addr start = 0;
  std::string name = get_module_path(module, &start);
  if (name.starts_with("[vdso")) name = "[vdso]";
  Dwarf_Addr ignored = 0;
  const unsigned char* build_id = nullptr;
  dwfl_module_getelf(module, &ignored);
  if (const int length = dwfl_module_build_id(module, &build_id, &ignored); length > 0) {
    name.append(build_id, build_id + length);
  }
  return {name, address - start};
}

std::vector<Frame> ProcessImage::symbolize_address(Dwarf_Addr address) {
  Dwfl_Module* module = dwfl_addrmodule(dwfl_.get(), address);
  if (module == nullptr) return {Frame{"??"}};
  const std::string_view path = get_module_path(module);
  const std::string file_name(path.starts_with("[vdso") ? "[vdso]" : path.substr(path.rfind('/') + 1));
  GElf_Off offset = 0;
  GElf_Sym entry;
  const char* symbol = dwfl_module_addrinfo(module, address, &offset, &entry, nullptr, nullptr, nullptr);
  std::vector<Frame> frames = {{.function = symbol == nullptr ? "??" : demangle_symbol(symbol), .module = file_name}};

  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = find_compilation_unit(module, address, bias);
  if (unit == nullptr) return frames;
  std::vector<Dwarf_Die> calls;
  find_inlined_calls(unit, address - bias, calls);
  for (Dwarf_Die& call : calls) {
    set_call_site(unit, &call, frames.back());
    frames.push_back({.function = get_function_name(&call), .module = file_name});
  }
  Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
  if (const char* source = line == nullptr ? nullptr : dwarf_linesrc(line, nullptr, nullptr)) {
    frames.back().file = source;
    dwarf_lineno(line, &frames.back().line);
  }
  return frames;
}

}  // namespace fletch::inspect
