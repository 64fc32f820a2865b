#include "dart-base/src/os/import_redirection.hpp"

#include <link.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {
namespace {

#ifdef __aarch64__
constexpr std::uint32_t kGlobalDataRelocation = R_AARCH64_GLOB_DAT;
#elifdef __powerpc64__
constexpr std::uint32_t kGlobalDataRelocation = R_PPC64_GLOB_DAT;
#else
constexpr std::uint32_t kGlobalDataRelocation = R_X86_64_GLOB_DAT;
#endif

/// The dynamic section of a loaded object.
class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info) : name_(info.dlpi_name), base_(info.dlpi_addr) {
    for (const Elf64_Phdr& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type == PT_GNU_RELRO) {
        read_only_begin_ = round_down(base_ + segment.p_vaddr, get_page_size());
        read_only_end_ = round_down(base_ + segment.p_vaddr + segment.p_memsz, get_page_size());
      }
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = get_pointer<Elf64_Dyn>(base_ + segment.p_vaddr); entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag < std::ssize(values_)) values_[entry->d_tag] = entry->d_un.d_val;
      }
    }
  }

  [[nodiscard]] std::string_view name() const { return name_; }

  /// Calls `visit(entry)` for each table entry that imports `symbol`.
  template <typename Visit>
  void for_each_import(std::string_view symbol, Visit visit) const {
    const auto search = [&](int table_tag, int size_tag) {
      for (const Elf64_Rela& relocation :
           std::span(get_table<Elf64_Rela>(table_tag), values_[size_tag] / sizeof(Elf64_Rela))) {
        if (table_tag == DT_RELA && ELF64_R_TYPE(relocation.r_info) != kGlobalDataRelocation) continue;
        const Elf64_Sym& imported = get_table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
        if (imported.st_shndx == SHN_UNDEF && get_table<char>(DT_STRTAB) + imported.st_name == symbol) {
          visit(get_pointer<void*>(base_ + relocation.r_offset));
        }
      }
    };
    search(DT_JMPREL, DT_PLTRELSZ);
    search(DT_RELA, DT_RELASZ);  // For code that was compiled with -fno-plt.
  }

  /// Does nothing if the system forbids making the entry writable.
  void store_entry(void** entry, void* target) const {
    const std::uintptr_t page = round_down(reinterpret_cast<std::uintptr_t>(entry), get_page_size());
    const bool is_read_only = page >= read_only_begin_ && page < read_only_end_;
    if (is_read_only && mprotect(get_pointer<void>(page), 1, PROT_READ | PROT_WRITE) != 0) return;
    std::atomic_ref(*entry).store(target);
    if (is_read_only) mprotect(get_pointer<void>(page), 1, PROT_READ);
  }

 private:
  template <typename T>
  static T* get_pointer(std::uintptr_t address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  /// glibc relocates these addresses in place, except in the vDSO.
  template <typename T>
  [[nodiscard]] const T* get_table(int tag) const {
    return get_pointer<T>(values_[tag] < base_ ? base_ + values_[tag] : values_[tag]);
  }

  std::string_view name_;
  std::uintptr_t base_;
  std::uintptr_t read_only_begin_ = 0;
  std::uintptr_t read_only_end_ = 0;
  std::array<std::uintptr_t, DT_JMPREL + 1> values_{};  // By tag.
};

template <typename Visit>
void for_each_loaded_object(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* visitor) {
        (*static_cast<Visit*>(visitor))(LoadedObject(*info));
        return 0;
      },
      &visit);
}

}  // namespace

ImportRedirection::ImportRedirection(const char* symbol, void* replacement, const char* importer)
    : symbol_(symbol), replacement_(replacement) {
  // The first pass can throw, and changes nothing.
  for_each_loaded_object([&](const LoadedObject& object) {
    if (importer != nullptr && object.name() != importer) return;
    object.for_each_import(symbol, [&](void** entry) { original_targets_.emplace(entry, *entry); });
  });
  for_each_loaded_object([&](const LoadedObject& object) {
    object.for_each_import(symbol, [&](void** entry) {
      if (original_targets_.contains(entry)) object.store_entry(entry, replacement);
    });
  });
}

// Searches again, because objects may have been unloaded.
ImportRedirection::~ImportRedirection() {
  for_each_loaded_object([&](const LoadedObject& object) {
    object.for_each_import(symbol_, [&](void** entry) {
      const auto original = original_targets_.find(entry);
      if (original != original_targets_.end() && *entry == replacement_) object.store_entry(entry, original->second);
    });
  });
}

}  // namespace fletch
