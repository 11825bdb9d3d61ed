<template>
  <v-text-field :label="label" :value="draft" dense hide-details autocomplete="off"
    @input="editDraft" @keydown.enter="submitDraft" @blur="handleBlur" />
</template>

<script>
// The draft exists only in the browser, so a redraw cannot overwrite it.
module.exports = {
  data() {
    return { draft: "", isEdited: false };
  },
  mounted() {
    this.showValue();
  },
  watch: {
    value() {
      this.showValue();
    },
    submission_count() {
      this.showValue();
    },
  },
  methods: {
    showValue() {
      if (!this.isEdited) this.draft = this.value;
    },
    editDraft(text) {
      this.draft = text;
      this.isEdited = true;
    },
    submitDraft(event) {
      if (!this.isEdited || event.isComposing) return;
      this.isEdited = false;
      this.event_submit(this.draft);
    },
    handleBlur(event) {
      // The input remains the active element if it is the whole window that lost the focus.
      if (document.activeElement !== event.target) this.submitDraft(event);
    },
  },
};
</script>
