/* Input: a core and its executable, in the form of sparse.h. However damaged they are, a dump that
 * is made of them must be a sound file. */
#include "tests/fuzz/forms.h"
#include "tests/fuzz/sparse.h"
#include "tests/fuzz/targets.h"

#include <unistd.h>

hsd_status fuzz_core(const uint8_t *data, size_t size, hsd_error *err)
{
    hsd_capture_result result;
    int fd;
    hsd_status status = fuzz_lines_capture(data, size, err, &result, &fd);
    if (status != HSD_OK) {
        FUZZ_REQUIRE(err->status == status && err->text[0]);
        close(fd);
        return status;
    }
    fuzz_require_sound(fd);
    return HSD_OK;
}
