/* What forward Viterbi keeps with a transition by duration, for host and kernels alike. */
#ifndef SEGUE_SEMICRF_CHOICES_H
#define SEGUE_SEMICRF_CHOICES_H

/* Beside each pending score, in this array of the ring, is the choice that gave it: the segment's
 * row of the duration table and the label before it. The kernel only hands on the choices that it
 * is given, so those of a carried state can be marked as made earlier. */
#define DENSE_CHOICES 2u
#define EARLIER_CHOICE 0u
#define CHOICE(C, age, previous) (1u + (age) * (C) + (previous))
#define CHOICE_AGE(C, choice) (((choice)-1u) / (C))
#define CHOICE_PREVIOUS(C, choice) (((choice)-1u) % (C))

/* The pointer for label c at position t has the choice for the segment that ends there. Its other
 * part is about the best segment that lasts K positions from t on: the label before it if it starts
 * at t, and else C. */
#define DENSE_POINTER(C, choice, before_long) ((choice) * ((C) + 1u) + (before_long))
#define DENSE_POINTER_CHOICE(C, word) ((word) / ((C) + 1u))
#define DENSE_POINTER_BEFORE_LONG(C, word) ((word) % ((C) + 1u))

#endif
