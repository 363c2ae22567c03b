// Takes the largest of each 2x2 window of a 3x3 image. The input occupies exactly 9 bytes.
#include <snug/snug.h>
#include <stdio.h>

int main(void)
{
    uint8_t image[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, max[4];
    snug_desc in = {.format.type = SNUG_U8, .rank = 4, .shape = {1, 3, 3, 1}}, out;
    snug_pool_params pool = {.kind = SNUG_POOL_MAX, .window = {2, 2}};
    snug_context *gpu = NULL;
    snug_tensor *x = NULL, *y = NULL;
    snug_plan *plan = NULL;
    snug_error e;

    bool failed = snug_pool_check(&pool, &in, &out, NULL, &e) ||
                  snug_context_create(NULL, &gpu, &e) || snug_tensor_create(gpu, &in, &x, &e) ||
                  snug_tensor_create(gpu, &out, &y, &e) || snug_plan_create(gpu, &plan, &e) ||
                  snug_plan_pool(plan, &pool, x, y, NULL, &e) ||
                  snug_tensor_upload(x, image, sizeof image, &e) || snug_plan_run(plan, &e) ||
                  snug_tensor_download(y, max, sizeof max, &e);
    if (failed)
        fprintf(stderr, "%s\n", e.message);
    else
        printf("%d %d %d %d\n", max[0], max[1], max[2], max[3]); // 5 6 8 9
    snug_plan_destroy(plan);
    snug_tensor_destroy(x);
    snug_tensor_destroy(y);
    snug_context_destroy(gpu);
    return failed;
}
