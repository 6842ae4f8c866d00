// The programs stop for the test by calling these. The test reads what it expects from the comment on the calling line.
#ifdef __cplusplus
extern "C" {
#endif
// Waits for the debugger.
void start(void);
// Asks for the name of a word, which lies in a block of some size, or in none.
void probe_name(const void *word, const void *block, unsigned long size);
// Asks for the variables that point to an object.
void probe_locals(void);
// Asks for the return by which the caller ends. The program then passes that return's number to returned.
void probe_return(void);
void returned(int way);
// These do nothing, but the optimiser cannot know that.
int opaque(int);
void use(const void *);
char *object(void);
#ifdef __cplusplus
}
#endif
