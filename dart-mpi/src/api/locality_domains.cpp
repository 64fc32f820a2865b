// These calls access only the caller's tree, and work without an initialized runtime.
#include <dash/dart/if/dart_locality.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "dart-base/src/locality/domain_copy.hpp"
#include "dart-base/src/locality/domain_edit.hpp"
#include "dart-mpi/src/api/boundary.hpp"

using namespace fletch;

namespace {

/// Memory for the caller to pass to free().
template <typename Value>
using MallocPtr = std::unique_ptr<Value, decltype(&std::free)>;

template <typename Value>
MallocPtr<Value> adopt_malloc_result(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<Value*>(memory), std::free};
}

Tags make_tag_list(int count, const char** tags) {
  if (count < 0) fail(DART_ERR_INVAL, "ntags={} is negative", count);
  if (count > 0) require_pointer(tags, "tags");
  return {tags, static_cast<size_t>(count)};
}

/// Returns in `*list` an array that `fill(domains, array)` fills. An empty result is DART_ERR_NOTFOUND, with no
/// message.
template <typename Entry, typename Fill>
dart_ret_t list_scope_domains(const char* name, const Domain* domain, dart_locality_scope_t scope, int* count,
                              Entry** list, const char* list_name, Fill fill) {
  set_if_not_null(count, 0);
  set_if_not_null(list, nullptr);
  const dart_ret_t code = translate_exceptions(name, [&] {
    require_pointer(count, "count");
    require_pointer(list, list_name);
    check_scope(scope);
    const std::vector<Domain*> domains = find_domains_at_scope(dereference_checked(domain, "domain"), scope);
    if (domains.empty()) return;
    auto array = adopt_malloc_result<Entry>(std::malloc(domains.size() * sizeof(void*)));
    fill(domains, array.get());
    *count = static_cast<int>(domains.size());
    *list = array.release();
  });
  return code == DART_OK && *count == 0 ? DART_ERR_NOTFOUND : code;
}

}  // namespace

extern "C" {

dart_ret_t dart_domain_create(Domain** domain) {
  return translate_exceptions(__func__, [&] {
    Domain*& result = dereference_checked(domain, "domain");
    result = DomainStore::create();
  });
}

dart_ret_t dart_domain_clone(const Domain* domain, Domain** copy) {
  set_if_not_null(copy, nullptr);
  return translate_exceptions(__func__, [&] {
    Domain*& result = dereference_checked(copy, "copy");
    result = clone_domain(dereference_checked(domain, "domain")).release();
  });
}

dart_ret_t dart_domain_destroy(Domain* domain) {
  return domain == nullptr ? DART_OK : translate_exceptions(__func__, [&] { destroy_domain(*domain); });
}

dart_ret_t dart_domain_assign(Domain* lhs, const Domain* rhs) {
  return translate_exceptions(__func__,
                              [&] { assign_domain(dereference_checked(lhs, "lhs"), dereference_checked(rhs, "rhs")); });
}

dart_ret_t dart_domain_find(const Domain* domain, const char* tag, Domain** found) {
  set_if_not_null(found, nullptr);
  const dart_ret_t code = translate_exceptions(__func__, [&] {
    require_pointer(tag, "tag");
    dereference_checked(found, "found") = find_domain(dereference_checked(domain, "domain"), tag);
  });
  return code == DART_OK && *found == nullptr ? DART_ERR_NOTFOUND : code;
}

dart_ret_t dart_domain_select(Domain* domain, int ntags, const char** tags) {
  return translate_exceptions(
      __func__, [&] { select_domains(dereference_checked(domain, "domain"), make_tag_list(ntags, tags)); });
}

dart_ret_t dart_domain_exclude(Domain* domain, int ntags, const char** tags) {
  return translate_exceptions(
      __func__, [&] { exclude_domains(dereference_checked(domain, "domain"), make_tag_list(ntags, tags)); });
}

dart_ret_t dart_domain_add_subdomain(Domain* parent, Domain* child, int rel_id) {
  return translate_exceptions(__func__, [&] {
    add_subdomain(dereference_checked(parent, "parent"), dereference_checked(child, "child"), rel_id);
  });
}

dart_ret_t dart_domain_move_subdomain(Domain* child, Domain* new_parent, int rel_id) {
  return translate_exceptions(__func__, [&] {
    move_subdomain(dereference_checked(child, "child"), dereference_checked(new_parent, "new_parent"), rel_id);
  });
}

dart_ret_t dart_domain_split_scope(const Domain* domain, dart_locality_scope_t scope, int num_parts, Domain* parts) {
  return translate_exceptions(__func__, [&] {
    check_scope(scope);
    if (num_parts <= 0) fail(DART_ERR_INVAL, "num_parts={} is not positive", num_parts);
    const std::span output(&dereference_checked(parts, "parts"), num_parts);
    split_by_scope(dereference_checked(domain, "domain"), scope, output);
  });
}

dart_ret_t dart_domain_scope_domains(const Domain* domain, dart_locality_scope_t scope, int* count, Domain*** domains) {
  return list_scope_domains(__func__, domain, scope, count, domains, "domains",
                            [](const std::vector<Domain*>& found, Domain** array) { std::ranges::copy(found, array); });
}

dart_ret_t dart_domain_scope_tags(const Domain* domain, dart_locality_scope_t scope, int* count, char*** tags) {
  return list_scope_domains(__func__, domain, scope, count, tags, "tags",
                            [](const std::vector<Domain*>& found, char** array) {
                              std::vector<MallocPtr<char>> copies;
                              copies.reserve(found.size());
                              for (const Domain* match : found)
                                copies.push_back(adopt_malloc_result<char>(strdup(match->domain_tag)));
                              for (MallocPtr<char>& copy : copies) *array++ = copy.release();
                            });
}

dart_ret_t dart_domain_group(Domain* domain, int ntags, const char** tags, char* group_tag_out) {
  return translate_exceptions(__func__, [&] {
    require_pointer(group_tag_out, "group_tag_out");
    const Domain& group = group_domains(dereference_checked(domain, "domain"), make_tag_list(ntags, tags));
    std::ranges::copy(group.domain_tag, group_tag_out);
  });
}
}
