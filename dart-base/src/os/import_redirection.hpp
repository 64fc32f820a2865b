#pragma once

#include <map>

namespace fletch {

/// While this exists, the loaded objects that import `symbol` call `replacement` instead. It rewrites their global
/// offset tables, so unlike symbol interposition it does not depend on the link order.
class ImportRedirection {
 public:
  /// `importer` limits the redirection to the object with that path, as `dladdr` gives it. Null means all objects.
  ImportRedirection(const char* symbol, void* replacement, const char* importer = nullptr);
  ImportRedirection(const ImportRedirection&) = delete;
  ImportRedirection& operator=(const ImportRedirection&) = delete;
  ~ImportRedirection();

 private:
  const char* symbol_;
  void* replacement_;
  std::map<void**, void*> original_targets_;  // By table entry.
};

}  // namespace fletch
