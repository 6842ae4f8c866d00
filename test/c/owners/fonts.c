// Uses fontconfig, which links its blocks by offsets. An argument names one thing to lose.
#include <fontconfig/fontconfig.h>

#include "common.h"

static FcPattern *new_pattern(void) {
    return FcNameParse((const FcChar8 *)"serif-12:bold:lang=de");
}

// A set with few characters still has its first tables, and one with many has outgrown them.
static FcCharSet *new_characters(FcChar32 end) {
    FcCharSet *set = FcCharSetCreate();
    for (FcChar32 character = 0; character < end; character += 200)
        FcCharSetAddChar(set, character);
    return set;
}

__attribute__((noinline)) static void lose(const char *what) {
    if (is(what, "pattern"))
        sink = new_pattern();
    if (is(what, "characters"))
        sink = new_characters(5000);
    if (is(what, "objects"))
        sink = FcObjectSetBuild(FC_FAMILY, NULL);
    if (is(what, "string"))
        sink = FcStrCopy((const FcChar8 *)"text");
    // The name takes as many bytes as a set's first table of numbers.
    if (is(what, "name")) {
        FcPattern *pattern = FcNameParse((const FcChar8 *)"fifteenletters1");
        sink = FcNameUnparse(pattern);
        FcPatternDestroy(pattern);
    }
    sink = NULL;
}

int main(int count, char **words) {
    static void *volatile kept[6];
    FcResult result;
    if (!FcInit())
        return 1;
    FcPattern *pattern = new_pattern();
    FcConfigSubstitute(NULL, pattern, FcMatchPattern);
    FcDefaultSubstitute(pattern);
    kept[0] = pattern;
    kept[1] = FcFontMatch(NULL, pattern, &result);
    kept[2] = new_characters(5000);
    kept[3] = new_characters(1);
    kept[4] = FcCharSetUnion(kept[3], kept[3]);
    kept[5] = FcNameParse((const FcChar8 *)"serif:charset=41-5a");
    lose(count > 1 ? words[1] : "");
    return !kept[0];
}
