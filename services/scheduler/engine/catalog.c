#include "services/scheduler/engine/catalog.h"

const Workflow *catalog_workflow(const Catalog *catalog, const char *name) {
    const Workflow *const *each = catalog->workflows;
    while (*each && !text_equal((*each)->name, name)) {
        each++;
    }
    return *each;
}

const JobType *catalog_job(const Catalog *catalog, const char *kind) {
    const JobType *const *each = catalog->jobs;
    while (*each && !text_equal((*each)->kind, kind)) {
        each++;
    }
    return *each;
}
