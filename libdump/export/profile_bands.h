/* The frames that stand for a census's bands in a profile. */
#ifndef HSD_EXPORT_PROFILE_BANDS_H
#define HSD_EXPORT_PROFILE_BANDS_H

#include "libdump/export/profile.h"

/* Adds the census with one frame for each key, the first outermost. A cost-centre stack becomes a
 * frame for each of its cost centres. Frames have a file and line where the dump knows them. */
hsd_status hsd_profile_add_census(hsd_profile *profile, hsd_dump *dump,
                                  const hsd_census_options *options, hsd_error *err);

#endif
