<template>
  <v-btn text :disabled="disabled" @click="$event.detail < 2 && event_click(null)">{{ label }}</v-btn>
</template>
