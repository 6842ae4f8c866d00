// Uses fontconfig, which links its blocks by offsets. An argument names one thing to lose.
#include <fontconfig/fontconfig.h>

#include "common.h"

static FcPattern *new_pattern(void) {
    return FcNameParse((const FcChar8 *)"serif-12:bold:lang=de");
}

static FcCharSet *new_characters(void) {
    FcCharSet *set = FcCharSetCreate();
    for (FcChar32 character = 0; character < 5000; character += 200)
        FcCharSetAddChar(set, character);
    return set;
}

__attribute__((noinline)) static void lose(const char *what) {
    if (is(what, "pattern"))
        sink = new_pattern();
    if (is(what, "characters"))
        sink = new_characters();
    if (is(what, "objects"))
        sink = FcObjectSetBuild(FC_FAMILY, NULL);
    if (is(what, "string"))
        sink = FcStrCopy((const FcChar8 *)"text");
    sink = NULL;
}

int main(int count, char **words) {
    static void *volatile kept[3];
    FcResult result;
    if (!FcInit())
        return 1;
    FcPattern *pattern = new_pattern();
    FcConfigSubstitute(NULL, pattern, FcMatchPattern);
    FcDefaultSubstitute(pattern);
    kept[0] = pattern;
    kept[1] = FcFontMatch(NULL, pattern, &result);
    kept[2] = new_characters();
    lose(count > 1 ? words[1] : "");
    return !kept[0];
}
